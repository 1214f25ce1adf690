"""Writing over a model loses nothing that only the model has, and nothing else is written over."""

import shutil
from pathlib import Path

import cv2
import pytest

from edge_agent import FalcnError
from tests.support.cameras import write_clip
from tests.support.models import CLASSIC
from trainer.gallery import samples
from trainer.teaching.enrolling import enroll, forget
from trainer.training import Settings, train
from trainer.training.retraining import labels_of, unfiled_photos


@pytest.fixture
def photos(tmp_path, gallery):
    return shutil.copytree(gallery, tmp_path / "photos")


@pytest.fixture
def copy(tmp_path, model):
    return Path(shutil.copy(model, tmp_path / "shop.falcn"))


@pytest.fixture
def moon(tmp_path):
    cv2.imwrite(str(photo := tmp_path / "night.jpg"), samples.photograph("the moon"))
    return photo


@pytest.mark.parametrize("label", ["moon", "cat"])
def test_it_stops_before_the_work_unless_told_to_drop_them(falcn, photos, copy, moon, label):
    enroll(copy, label, moon)
    before, command = copy.read_bytes(), ("train", photos, "-o", copy, "--encoder", "classic")
    status, _, error = falcn(*command)
    (line,) = error.splitlines()
    assert (status, copy.read_bytes() == before) == (1, True)
    assert all(words in line for words in (f"'{label}' (1 photo: night.jpg)", "--gallery", "--drop-enrolled"))
    with pytest.raises(FalcnError, match=r"night\.jpg"):
        train(photos, copy, CLASSIC)
    assert falcn(*command, "--drop-enrolled")[0] == 0
    assert (labels_of(copy), unfiled_photos(copy)) == (sorted(samples.TAUGHT), [])


@pytest.mark.parametrize("kind", ["photo", "video"])
def test_photos_that_were_copied_to_the_gallery_are_found_under_any_name(photos, copy, moon, tmp_path, kind):
    source = moon if kind == "photo" else write_clip(tmp_path / "clip.avi", [(samples.photograph("the moon"), 0.5)])
    enroll(copy, "moon", source)
    shutil.copy(source, loose := photos / f"1{source.suffix}")
    with pytest.raises(FalcnError, match="'moon'"):  # without a label it teaches nothing
        train(photos, copy, CLASSIC)
    (photos / "luna").mkdir()
    loose.rename(photos / "luna" / loose.name)
    train(photos, copy, CLASSIC)
    assert "luna" in labels_of(copy)


def test_what_was_removed_or_renamed_in_the_gallery_is_no_loss(photos, copy, moon):
    enroll(copy, "moon", moon)
    assert enroll(copy, "moon", moon, photos) == 0
    for label in ("moon", "cat"):
        shutil.rmtree(photos / label)
    (photos / "coffee").rename(photos / "tea")
    train(photos, copy, CLASSIC)
    assert {"moon", "cat", "coffee", "tea"} & set(labels_of(copy)) == {"tea"}


def test_the_record_follows_forgetting_and_converting(falcn, copy, moon):
    enroll(copy, "moon", moon)
    forget(copy, "cat")
    assert falcn("convert", copy, "--runtime", "onnx")[0] == 0
    assert [(photo.label, photo.name) for photo in unfiled_photos(copy)] == [("moon", "moon/night.jpg")]
    forget(copy, "moon")
    assert unfiled_photos(copy) == []


def test_what_is_enrolled_during_the_work_is_kept(photos, copy, moon):
    def meanwhile(stage, done, _):
        if (stage, done) == ("Learning", 0):
            enroll(copy, "moon", moon)

    with pytest.raises(FalcnError, match="'moon'"):
        train(photos, copy, Settings(encoders=["classic"]), meanwhile)
    assert "moon" in labels_of(copy)


def test_converting_another_model_onto_it_is_refused(falcn, model, copy, moon):
    enroll(copy, "moon", moon)
    status, _, error = falcn("convert", model, "--runtime", "onnx", "-o", copy)
    assert (status, "'moon'" in error, "moon" in labels_of(copy)) == (1, True, True)


@pytest.mark.parametrize("command", ["train {photos} --encoder classic", "convert {model} --runtime onnx"])
def test_only_a_model_is_replaced_though_it_may_be_damaged(falcn, photos, model, copy, command):
    words = [word.format(photos=photos, model=model) for word in command.split()]
    copy.write_text("my notes")
    status, _, error = falcn(*words, "-o", copy)
    assert (status, "is no falcn model" in error, copy.read_text()) == (1, True, "my notes")
    copy.write_bytes(model.read_bytes()[:5000])
    assert falcn(*words, "-o", copy)[0] == 0
