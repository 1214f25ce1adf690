"""What stays unknown, and what must not change an answer."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge_agent import Recognizer
from edge_agent.errors import FalcnError
from tests.support.models import CLASSIC
from trainer.gallery import samples
from trainer.teaching.enrolling import enroll
from trainer.training import Settings, train
from trainer.training.summary import training_summary


@pytest.fixture
def with_none(gallery, tmp_path):
    copy = shutil.copytree(gallery, tmp_path / "gallery")
    (copy / "cat").rename(copy / "None")
    return copy


def test_answers_do_not_depend_on_the_names_of_labels_or_files(gallery, model, tmp_path):
    folders = sorted(gallery.iterdir())
    names = {folder.name: f"{len(folders) - number:02}" for number, folder in enumerate(folders)}
    for folder in folders:
        (tmp_path / "renamed" / names[folder.name]).mkdir(parents=True)
        for number, photo in enumerate(sorted(folder.iterdir(), reverse=True)):
            shutil.copy(photo, tmp_path / "renamed" / names[folder.name] / f"{number}{photo.suffix}")
    train(tmp_path / "renamed", tmp_path / "renamed.falcn", CLASSIC)
    one, other = Recognizer.load(model), Recognizer.load(tmp_path / "renamed.falcn")
    for picture in map(samples.photograph, ("cat", "coffee", "handwriting")):
        expected, found = (recognizer.recognize(picture).candidates[0] for recognizer in (one, other))
        assert (found.label, found.score) == (names[expected.label], pytest.approx(expected.score, abs=0.005))


def test_a_folder_named_none_holds_strangers_and_training_says_so(with_none, tmp_path):
    report = train(with_none, tmp_path / "m.falcn", CLASSIC)
    recognizer = Recognizer.load(tmp_path / "m.falcn")
    assert "None" not in recognizer.labels
    assert recognizer.recognize(samples.photograph("cat")).label is None
    assert "'None' were taken for strangers" in training_summary(report)


def test_an_option_keeps_it_as_a_label(with_none, tmp_path, falcn):
    assert not falcn("train", with_none, "-o", tmp_path / "m.falcn", "--encoder", "classic", "--keep-label", "None")[0]
    assert Recognizer.load(tmp_path / "m.falcn").recognize(samples.photograph("cat")).label == "None"


def test_strangers_alone_are_no_gallery_and_cannot_be_enrolled(with_none, model, tmp_path):
    shutil.copytree(with_none / "None", tmp_path / "only" / "other")
    with pytest.raises(FalcnError, match=r"only strangers.*--keep-label other"):
        train(tmp_path / "only", tmp_path / "m.falcn", CLASSIC)
    with pytest.raises(FalcnError, match="for strangers"):
        enroll(shutil.copy(model, tmp_path), "background", with_none / "None")


def test_no_rate_is_printed_without_grounds(gallery, tmp_path):
    shutil.copytree(gallery / "cat", tmp_path / "one" / "cat")
    report = train(tmp_path / "one", tmp_path / "m.falcn", replace(CLASSIC, keypoints="never"))
    assert (report.clean.fooled, report.lookalikes) == (None, None)
    assert "no grounds" in training_summary(report)


def arrow(direction, rng):
    picture = np.full((200, 200, 3), rng.uniform(170, 240, 3), np.uint8)
    middle, reach = rng.uniform(85, 115, 2), rng.uniform(55, 80) * np.array([direction, rng.normal(0, 0.08)])
    tail, tip = (np.rint(middle + sign * reach).astype(int).tolist() for sign in (-1, 1))
    return cv2.arrowedLine(picture, tail, tip, rng.uniform(0, 70, 3).tolist(), 16, cv2.LINE_AA, tipLength=0.45)


def test_left_and_right_arrows_are_told_apart(tmp_path, hub, monkeypatch):
    monkeypatch.setattr("trainer.training.saving.train_locator", lambda *_: {})  # slow, and beside the point
    rng, directions = np.random.default_rng(0), {"left": -1, "right": 1}
    for label, direction in directions.items():
        (tmp_path / "arrows" / label).mkdir(parents=True)
        for number in range(5):
            cv2.imwrite(str(tmp_path / "arrows" / label / f"{number}.png"), arrow(direction, rng))
    report = train(tmp_path / "arrows", tmp_path / "m.falcn", Settings(kind="things"))
    recognizer = Recognizer.load(tmp_path / "m.falcn")
    first = [
        recognizer.recognize(arrow(d, rng)).candidates[0].label == label for label, d in [*directions.items()] * 40
    ]
    assert np.mean(first) >= 0.75  # the network was trained on mirrored photos, so it sees little of direction
    assert (report.clean.fooled, report.lookalikes.twins) == (None, True)
    assert "pass for each other" in training_summary(report)
