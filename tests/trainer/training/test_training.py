import resource
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_agent import FalcnError, Pipeline, Recognizer
from tests.support.models import CLASSIC
from trainer.demo import clip
from trainer.gallery import samples
from trainer.training import Settings, train

RNG = np.random.default_rng(5)
NOTHING = {
    "wall": np.clip(RNG.normal((190, 200, 205), 3, (480, 640, 3)), 0, 255).astype(np.uint8),
    "black": np.zeros((480, 640, 3), np.uint8),
    "noise": RNG.integers(256, size=(480, 640, 3), dtype=np.uint8),
}


def trained(folder, settings=CLASSIC):
    report = train(folder, folder / "model.falcn", settings)
    return report, Recognizer.load(folder / "model.falcn")


def new_view(thing):
    return samples.photograph(thing)[20:-30, 35:-15]


def copy_photos(gallery, folder, names):
    for source, target in names.items():
        (folder / target).parent.mkdir(exist_ok=True, parents=True)
        shutil.copy(gallery / source, folder / target)


def test_one_photo_of_one_thing(gallery, tmp_path):
    copy_photos(gallery, tmp_path, {"cat/whole.jpg": "cat/whole.jpg"})
    report, recognizer = trained(tmp_path)
    assert (report.clean.top1, report.few_photos) == (None, ["cat"])
    assert recognizer.recognize(new_view("cat")).label == "cat"
    for frame in [*NOTHING.values(), new_view("rocket"), new_view("the moon")]:
        assert recognizer.recognize(frame).label is None


@pytest.mark.parametrize(("preset", "taught"), [("balanced", ["coffee"]), ("fast", ["cat", "coffee", "rocket"])])
def test_a_first_try_names_its_things_and_nothing_else(gallery, tmp_path, hub, preset, taught):
    for label in taught:
        shutil.copytree(gallery / label, tmp_path / label)
    recognizer = trained(tmp_path, Settings(preset=preset))[1]
    for thing in clip.STORY:
        assert recognizer.recognize(new_view(thing)).label == (thing if thing in taught else None)
    assert [recognizer.recognize(frame).label for frame in NOTHING.values()] == [None] * 3


def test_no_labels_is_plain_search(gallery, tmp_path):
    copy_photos(gallery, tmp_path, {f"{label}/whole.jpg": f"{label}.jpg" for label in samples.TAUGHT})
    report, recognizer = trained(tmp_path)
    result = recognizer.recognize(new_view("coffee"))
    assert (report.labels, result.label, result.candidates) == (0, None, [])
    assert (result.neighbors[0].image, len(result.objects)) == ("coffee.jpg", 1)
    assert not recognizer.recognize(NOTHING["wall"]).objects


def test_many_labels_of_one_photo_each(tmp_path):
    posters = [cv2.resize(RNG.integers(256, size=(4, 4, 3), dtype=np.uint8), (96, 96)) for _ in range(60)]
    for number, poster in enumerate(posters):
        cv2.imwrite(str(tmp_path / f"{number}.png"), poster)
    recognizer = trained(tmp_path, Settings(encoders=["classic"], labels="filenames"))[1]
    found = [recognizer.recognize(poster[3:, :-3]).candidates[0].label for poster in posters]
    assert found == [str(number) for number in range(60)]


def test_flaws_in_a_gallery_are_named(gallery, tmp_path):
    shutil.copytree(gallery, tmp_path, dirs_exist_ok=True)
    copy_photos(gallery, tmp_path, {"cat/left.jpg": "cat/left again.jpg", "cat/near.jpg": "loose.jpg"})
    (tmp_path / "rocket/left.jpg").rename(tmp_path / "coffee/stray.jpg")
    (tmp_path / "cat/broken.jpg").write_bytes(b"no picture")
    report = trained(tmp_path)[0]
    assert [skipped.image for skipped in report.skipped] == ["cat/broken.jpg"]
    assert report.duplicates == [["cat/left again.jpg", "cat/left.jpg"], ["cat/near.jpg", "loose.jpg"]]
    assert ("coffee/stray.jpg", "rocket") in [(suspect.image, suspect.looks_like) for suspect in report.suspects]
    assert (report.photos, report.unlabeled) == (22, 1)


def test_the_users_strangers_become_unknown(gallery, model, tmp_path):
    lookalike = samples.photograph("cat")[:, ::-1].copy()
    for shift in range(6):
        cv2.imwrite(str(tmp_path / f"{shift}.jpg"), lookalike[5 * shift :, 8 * shift :])
    train(gallery, tmp_path / "wary.falcn", Settings(encoders=["classic"], strangers=tmp_path))
    wary = Recognizer.load(tmp_path / "wary.falcn")
    assert Recognizer.load(model).recognize(lookalike).label == "cat"
    assert (wary.recognize(lookalike).label, wary.recognize(new_view("cat")).label) == (None, "cat")


def test_the_same_gallery_gives_the_same_file(gallery, model, tmp_path):
    train(gallery, tmp_path / "again.falcn", CLASSIC)
    assert (tmp_path / "again.falcn").read_bytes() == model.read_bytes()


def test_an_interruption_leaves_the_previous_model(gallery, toy_model, tmp_path):
    def interrupt(step, *_):
        if step == "Checking the file":
            raise KeyboardInterrupt

    (tmp_path / "shop.falcn").write_bytes(previous := toy_model.read_bytes())
    with pytest.raises(KeyboardInterrupt):
        train(gallery, tmp_path / "shop.falcn", CLASSIC, interrupt)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [previous]


@pytest.mark.parametrize(
    ("output", "cause"), [(".", "is a folder"), ("no/m.falcn", "no such"), ("cat/left.jpg", "exists")]
)
def test_a_bad_output_is_refused(gallery, output, cause):
    with pytest.raises(FalcnError, match=cause):
        train(gallery, gallery / output, CLASSIC)


def test_a_full_disk_leaves_the_previous_model(gallery, model, tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    previous = Path(shutil.copy(model, tmp_path))
    command = [Path(sys.executable).with_name("falcn"), "train", gallery, "-o", previous, "--encoder", "classic"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=little_room, check=False)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, f"falcn: {previous}: File too large")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [model.read_bytes()]


def test_the_same_photo_under_two_labels_is_named(gallery, tmp_path):
    copy_photos(gallery, tmp_path, {"cat/whole.jpg": "cat/a.jpg", "coffee/whole.jpg": "coffee/b.jpg"})
    copy_photos(gallery, tmp_path, {"cat/whole.jpg": "coffee/c.jpg"})
    assert trained(tmp_path)[0].contradictions == [["cat/a.jpg (cat)", "coffee/c.jpg (coffee)"]]


def test_a_voting_model_with_cmeans_clusters_names_and_refuses(gallery, tmp_path, monkeypatch):
    settings = Settings(encoders=["classic", "tamura", "classic@64"], vote=True, clusters="cmeans")
    report = train(gallery, tmp_path / "vote.falcn", settings)
    recognizer = Recognizer.load(tmp_path / "vote.falcn")
    assert [recognizer.recognize(new_view(thing)).label for thing in samples.TAUGHT] == list(samples.TAUGHT)
    assert [recognizer.recognize(frame).label for frame in NOTHING.values()] == [None] * 3
    named = [other.noisy.named for other in report.tradeoffs]
    assert named == sorted(named)
    monkeypatch.setattr("edge_agent.recognition.embedding.CONFIDENT_SCORE", 2)  # so every crop is pooled
    pipeline = Pipeline(recognizer)
    assert [c.result.label for tick in range(4) for c in pipeline.process(new_view("cat"), tick / 5)] == ["cat"]


def test_a_vote_needs_voters_and_labels(gallery, tmp_path):
    with pytest.raises(FalcnError, match="two or more"):
        train(gallery, tmp_path / "m.falcn", Settings(encoders=["classic", "classic@96"], vote=True))
    with pytest.raises(FalcnError, match="this gallery has none"):
        train(gallery / "cat", tmp_path / "m.falcn", Settings(encoders=["classic", "tamura"], vote=True))
