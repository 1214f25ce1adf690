import shutil

import cv2
import numpy as np
import pytest

from edge_agent import Recognizer
from edge_agent.modelfile.archive import open_model
from edge_agent.modelfile.manifest import Label
from edge_agent.pictures.files import find_pictures, read_picture
from edge_agent.recognition.self_test import run_self_test
from tests.support.cameras import noisy, write_clip
from trainer.gallery import samples
from trainer.gallery.folder import list_photos
from trainer.teaching.editing import EditableModel
from trainer.teaching.enrolling import enroll, forget
from trainer.training import Settings, train
from trainer.training.keypoints.calibration import shots


@pytest.fixture
def copy(tmp_path, model):
    return shutil.copy(model, tmp_path / "shop.falcn")


@pytest.fixture
def moon(tmp_path):
    """A folder of three photos of a thing that the model does not know."""
    folder, photo = tmp_path / "moon", samples.photograph("the moon")
    folder.mkdir()
    for margin in (0, 30, 60):
        cv2.imwrite(str(folder / f"{margin}.jpg"), photo[margin : 512 - margin, margin:])
    return folder


def answers(path):
    """For noisy views, unlike any photo, of each thing."""
    recognizer, rng = Recognizer.load(path), np.random.default_rng(0)
    things = [*samples.TAUGHT, *samples.UNTAUGHT]
    return {name: recognizer.recognize(noisy(samples.photograph(name)[10:-20, 20:-10], rng)) for name in things}


def parts(path):
    with open_model(path) as file:
        run_self_test(file)
        return file.manifest.parts


def test_a_new_label_is_recognised_and_the_others_keep_their_scores(copy, model, moon):
    before = answers(copy)
    assert before["the moon"].label is None
    assert enroll(copy, "the moon", [moon]) == 3
    after = answers(copy)
    assert [result.label for result in after.values()] == [*samples.TAUGHT, "the moon", None]
    assert {neighbor.image for neighbor in after["the moon"].neighbors[:3]} == {
        f"the moon/{n}.jpg" for n in (0, 30, 60)
    }
    for label in samples.TAUGHT:
        assert after[label].score == pytest.approx(before[label].score, abs=0.005)
        assert after[label].neighbors[0].image == before[label].neighbors[0].image
    assert parts(copy)["routing"] == parts(model)["routing"]


def test_doing_it_twice_changes_nothing(copy, moon, gallery, falcn):
    for command in (("enroll", copy, "the moon", moon), ("forget", copy, "cat")):
        assert falcn(*command)[0] == 0
        once = copy.read_bytes()
        status, output, _ = falcn(*command)
        assert (status, "is unchanged" in output, copy.read_bytes() == once) == (0, True, True)
    assert enroll(copy, "coffee", [gallery / "coffee"]) == 0


def test_a_label_is_extended_by_a_side_that_looks_quite_different(copy, moon):
    enroll(copy, "cat", [moon])
    after = answers(copy)
    assert (after["cat"].label, after["the moon"].label, after["handwriting"].label) == ("cat", "cat", None)


def test_a_look_alike_is_told_from_its_rival(tmp_path, copy):
    twin, rng = samples.photograph("coffee").copy(), np.random.default_rng(0)
    cv2.circle(twin, (300, 200), 32, (200, 60, 0), cv2.FILLED)
    assert Recognizer.load(copy).recognize(twin).label == "coffee"
    for margin in (1, 20, 40):
        cv2.imwrite(str(tmp_path / f"{margin}.png"), twin[margin:-margin, margin:-margin])
    enroll(copy, "blue coffee", tmp_path.glob("*.png"))
    assert Recognizer.load(copy).recognize(noisy(twin, rng)).label == "blue coffee"
    assert answers(copy)["coffee"].label == "coffee"


def test_a_forgotten_thing_is_unknown_leaves_no_photo_and_can_return_under_another_name(copy, gallery):
    before = answers(copy)
    assert forget(copy, "cat").photos == 4
    after = answers(copy)
    assert after.pop("cat").label is None
    for name, result in after.items():
        assert result.label == before[name].label
        assert result.score == pytest.approx(before[name].score, abs=0.03) or before[name].candidates[0].label == "cat"
    assert b"cat/" not in copy.read_bytes()
    enroll(copy, "kitten", [gallery / "cat"])
    assert answers(copy)["cat"].label == "kitten"


def test_the_gallery_is_kept_in_step_and_training_names_what_it_dropped(tmp_path, copy, gallery, moon, falcn):
    folder = shutil.copytree(gallery, tmp_path / "gallery")
    (folder / "sky/moon").mkdir(parents=True)
    shutil.copy(gallery / "rocket/near.jpg", folder / "sky/moon/0.jpg")
    for _ in range(2):
        enroll(copy, "sky/moon/", [moon], folder)
    assert sorted(path.name for path in folder.glob("sky/moon/*")) == ["0 (2).jpg", "0.jpg", "30.jpg", "60.jpg"]
    found = Recognizer.load(copy).recognize(read_picture(moon / "0.jpg"))
    assert {neighbor.image for neighbor in found.neighbors[:3]} >= {"sky/moon/0 (2).jpg"}
    (folder / "cat/near.MOV").touch()  # a Live Photo's, which would bring the label back
    forget(copy, "cat", folder)
    assert (len(list(folder.glob(".falcn/trash/cat/*"))), (folder / "cat").exists()) == (5, False)
    status, _, warnings = falcn("train", gallery, "-o", copy, "--encoder", "classic")
    assert status == 0
    assert "Dropped the labels of which the gallery has no photos: sky/moon." in warnings


def test_forgetting_trashes_the_photos_that_the_label_was_taught_by_and_no_others(tmp_path, gallery, falcn):
    folder = tmp_path / "gallery"
    shutil.copytree(gallery / "coffee", folder / "cafe\u0301 ")
    shutil.copy(gallery / "cat/near.jpg", folder / "cafe\u0301 /cat.jpg")
    shutil.copy(gallery / "rocket/near.jpg", folder / "loose.jpg")
    (table := tmp_path / "labels.csv").write_text("image,label\ncat.jpg,cat\nloose.jpg,caf\u00e9\n", "utf-8")
    train(folder, path := tmp_path / "shop.falcn", Settings(encoders=["classic"], labels=table, keypoints="never"))
    status, _, errors = falcn("forget", path, "CAF\u00c9", "--gallery", folder)
    assert (status, "has the label 'caf\u00e9'" in errors) == (1, True)
    assert "Moved 5 photos" in falcn("forget", path, "caf\u00e9", "--gallery", folder)[1]
    assert [photo.name for photo in find_pictures(folder)] == ["cat.jpg"]
    assert "has no photos of it" in falcn("forget", path, "caf\u00e9", "--gallery", folder)[1]


@pytest.mark.parametrize(
    ("label", "photo", "message"),
    [
        ("Cat", "moon", "has the label 'cat'"),
        (" ", "moon", "label is empty"),
        ("../up", "moon", "cannot be the name of a folder"),
        ("#recycle", "moon", "cannot be the name of a folder"),
        ("moon", "missing.jpg", "missing.jpg: No such file"),
        ("moon", "shop.falcn", "not a picture"),
        ("moon", "gallery", "no pictures"),
        ("moon", "download", "give it an extension"),
        ("moon/0.jpg", "moon/30.jpg", "give the label before the photos"),
        ("kitten", "cat", "is in the model as 'cat'"),
    ],
)
def test_bad_input_changes_nothing(tmp_path, copy, model, gallery, moon, falcn, monkeypatch, label, photo, message):
    monkeypatch.chdir(tmp_path)
    shutil.copy(moon / "0.jpg", "download")
    shutil.copytree(gallery / "cat", tmp_path / "cat")
    (empty := tmp_path / "gallery").mkdir()
    status, _, errors = falcn("enroll", copy, label, tmp_path / photo, "--gallery", empty)
    assert (status, message in errors.splitlines()[-1]) == (1, True), errors
    assert (copy.read_bytes() == model.read_bytes(), list(empty.iterdir())) == (True, [])


def test_keypoints_come_and_go_with_their_labels(tmp_path):
    for label in ("astronaut", "coffee", "motorcycle"):
        (tmp_path / label).mkdir()
        cv2.imwrite(str(tmp_path / label / "front.jpg"), samples.photograph(label))
    (tmp_path / "motorcycle").rename(later := tmp_path / ".later")
    train(tmp_path, path := tmp_path / "flat.falcn", Settings(encoders=["classic"], keypoints="always"))
    enroll(path, "motorcycle", [later])
    forget(path, "astronaut")
    recognizer = Recognizer.load(path)

    def in_clutter(label):
        results = [recognizer.recognize(shot) for shot in shots(samples.photograph(label), 5, [0])]
        return [(result.label, result.neighbors[0].image) for result in results]

    for label in ("coffee", "motorcycle"):
        assert in_clutter(label).count((label, f"{label}/front.jpg")) >= 3
    assert {label for label, _ in in_clutter("astronaut")} == {None}


def test_a_fourth_label_costs_the_first_three_nothing_and_forgetting_undoes_it(tmp_path, gallery, moon):
    for label in ("cat", "coffee", "rocket"):
        shutil.copytree(gallery / label, tmp_path / "few" / label)
    train(tmp_path / "few", path := tmp_path / "few.falcn", Settings(encoders=["classic"]))
    before = answers(path)
    enroll(path, "the moon", [moon])
    after = answers(path)
    assert after.pop("the moon").label == "the moon"
    for name, result in after.items():
        assert result.label == before[name].label
        assert not result.label or set(before[name].candidates) <= set(result.candidates)
    forget(path, "the moon")
    for name, result in answers(path).items():
        assert (result.label, result.candidates) == (before[name].label, before[name].candidates)


def test_forgetting_again_and_again_does_not_wear_the_index(copy):
    model = EditableModel(copy)
    before = model.index.embeddings()
    for _ in range(30):
        model._reindex(np.ones(len(before), bool))
    assert model.index.embeddings() == pytest.approx(before, abs=1e-5)


def test_a_video_is_enrolled_under_the_names_that_training_gives_its_frames(copy, tmp_path):
    moon = samples.photograph("the moon")
    clip = write_clip(tmp_path / "clip.avi", [(moon, 0.5), (moon[40:, 40:], 0.5), (moon[:-40], 0.5)])
    (photos := tmp_path / "photos").mkdir()
    assert [enroll(copy, "the moon", [clip], photos) for _ in range(2)] == [3, 0]
    result = answers(copy)["the moon"]
    assert result.label == "the moon"
    assert {neighbor.image for neighbor in result.neighbors[:3]} == {photo.name for photo in list_photos(photos)}


def test_a_label_that_only_a_table_can_spell_is_extended_and_forgotten(copy, moon):
    edited = EditableModel(copy)
    edited.labels[0] = Label("salt / pepper")
    edited.save()
    enroll(copy, "salt/pepper", [moon])
    assert forget(copy, "salt / pepper").photos == 4 + 3


def test_videos_of_one_name_keep_their_moments(copy, tmp_path):
    moon = samples.photograph("the moon")
    for margin in (1, 40):
        enroll(copy, "moon", [write_clip(tmp_path / "clip.avi", [(moon[margin:], 0.5)])])
    first, second = EditableModel(copy).names[-2:]
    assert second == first.replace("clip", "clip (2)")
