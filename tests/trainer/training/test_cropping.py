"""Teaching photos in which the thing is small, and telling them from frames of states."""

import cv2
import numpy as np
import pytest

from edge_agent import FalcnError, Recognizer
from edge_agent.modelfile.archive import open_model
from edge_agent.modelfile.tables import Packed
from edge_agent.pictures.boxes import area
from tests.support.cameras import noisy
from tests.support.things import room, toy_photos, with_toy, write_photos
from trainer.evaluation import evaluate
from trainer.gallery.folder import read_gallery
from trainer.teaching.enrolling import enroll, forget
from trainer.training import Settings, train
from trainer.training.locating.cropping import crop_to_things
from trainer.training.retraining import EnrolledPhotosError, check_enrolled
from trainer.training.states.fixed_view import is_fixed_view, is_still

PLACES = [(120, 130), (500, 110), (330, 250), (140, 370), (520, 360), (300, 90)]


def carpet(seed):
    grain = cv2.resize(np.random.default_rng(seed).normal(0, 30, (48, 64)), (640, 480))
    return (grain[..., None] + (95, 120, 140)).clip(0, 255).astype(np.uint8)


def on(ground, names, places=PLACES):
    return {
        f"{name}/{number}.png": with_toy(ground(number), name, place, 110, number / 10)
        for turn, name in enumerate(names)
        for number, place in list(enumerate(places))[turn :: len(names)]
    }


@pytest.mark.parametrize("ground", [carpet, lambda _: room()])
def test_the_thing_is_found_on_a_carpet_and_in_a_fixed_view(tmp_path, ground):
    photos = crop_to_things(read_gallery(write_photos(tmp_path, on(ground, ["ball"]))).photos)
    boxes = np.array([photo.box for photo in photos]).reshape(-1, 2, 2) * (640, 480)
    assert boxes.mean(axis=1) == pytest.approx(np.array(PLACES), abs=8)
    assert np.ptp(boxes, axis=1) == pytest.approx(132, abs=20)


def test_photos_that_their_things_fill_are_left_whole(tmp_path, gallery):
    large = {name: cv2.resize(picture, (480, 480)) for name, picture in toy_photos().items()}
    assert crop_to_things(read_gallery(write_photos(tmp_path, large)).photos) is None
    assert crop_to_things(read_gallery(gallery).photos) is None


def test_a_thing_taught_on_a_carpet_is_found_elsewhere_and_the_carpet_is_nothing(tmp_path, hub):
    gallery, model = write_photos(tmp_path / "gallery", on(carpet, ["ball", "cone"])), tmp_path / "toys.falcn"
    assert train(gallery, model, Settings(preset="fast")).cropped == 6
    enroll(model, "brick", write_photos(tmp_path / "more", bricks := on(carpet, ["brick"], PLACES[:3])))
    recognizer = Recognizer.load(model)
    for name in ("ball", "cone", "brick"):
        assert recognizer.recognize(with_toy(room(), name, (400, 300), 120)).candidates[0].label == name
    near = recognizer.recognize(with_toy(carpet(9), "ball", (320, 240), 220))  # much like a crop, and still searched
    assert [(thing.label, area(thing.box) < 0.5) for thing in near.objects] == [("ball", True)]
    assert recognizer.recognize(carpet(9)).label is None
    assert enroll(model, "ball", gallery / "ball") == 0
    with pytest.raises(FalcnError, match="is in the gallery"):
        evaluate(model, gallery)
    with pytest.raises(EnrolledPhotosError):
        check_enrolled(model, gallery, read_gallery(gallery).photos)
    check_enrolled(model, gallery, read_gallery(write_photos(gallery, bricks)).photos)
    forget(model, "cone")
    with open_model(model) as file:
        assert len(file.table("crops", Packed)) == len(file.table("thumbnails", Packed)) == 6


def test_a_fixed_view_is_told_by_its_scenery_and_a_state_by_standing_still():
    rng = np.random.default_rng(0)
    visits, empty = list(on(lambda _: room(), ["ball"]).values()), [noisy(room() * gain, rng) for gain in (0.5, 1, 1.2)]
    assert (is_fixed_view(visits), is_still(visits), is_fixed_view(empty), is_still(empty)) == (True, False, True, True)
    assert not is_fixed_view(list(on(carpet, ["ball"]).values()))
    assert not is_fixed_view(list(toy_photos().values()))
