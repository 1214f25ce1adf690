"""Small things in a room: found by the locator or, without one, by the regions that change."""

import shutil

import cv2
import numpy as np
import pytest

from edge_agent import Pipeline, Recognizer
from edge_agent.encoders.backbone import grid_of, prepare
from edge_agent.recognition.locator import decode_locations
from edge_agent.video.change import ChangeDetector
from edge_agent.video.detectors import LocatorDetector
from tests.support.things import room, toy_photos, with_toy, write_photos
from trainer.teaching.enrolling import enroll
from trainer.training import Settings, train

ROOM = room()[::2, ::2].copy()
HERE, THERE = (80, 80), (230, 150)


@pytest.fixture(scope="module")
def located_model(tmp_path_factory, hub):
    folder = tmp_path_factory.mktemp("located")
    photos = {name: picture for name, picture in toy_photos().items() if not name.startswith("brick")}
    train(write_photos(folder / "gallery", photos), folder / "toys.falcn", Settings(runtime="both"))
    bricks = {name: picture for name, picture in toy_photos().items() if name.startswith("brick")}
    enroll(folder / "toys.falcn", "brick", write_photos(folder / "more", bricks))
    return folder / "toys.falcn"


@pytest.fixture(scope="module")
def locating(located_model):
    return Recognizer.load(located_model)


@pytest.fixture(scope="module", params=["located_model", "toy_model"])
def either(request):
    return Recognizer.load(request.getfixturevalue(request.param))


def showing(side=60, **toys):
    picture = ROOM
    for name, center in toys.items():
        picture = with_toy(picture, name.rstrip("2"), center, side)
        if name == "untaught":  # without spots, a network takes that pentagon for the brick's twin
            for spot in complex(*center) + np.outer(side * np.exp(0.4j * np.pi * np.arange(5)), [0.16, 0.32]).ravel():
                cv2.circle(picture, (round(spot.real), round(spot.imag)), round(side / 13), (255,) * 3, cv2.FILLED)
    return picture


def story(told):
    """Each change's type and label, and the middle of its box."""
    middles = (np.reshape(change.box, (2, 2)).mean(axis=0) * (320, 240) for _, change in told)
    return [(c.type, c.result.label, pytest.approx(tuple(m), abs=15)) for (_, c), m in zip(told, middles, strict=True)]


def test_small_things_come_and_go_each_with_its_own_box(play, either):
    shots = (ROOM, 1), (showing(ball=HERE), 2), (showing(ball=HERE, cone=THERE), 2), (showing(cone=THERE), 3), (ROOM, 3)
    expected = [("new", "ball", HERE), ("new", "cone", THERE), ("end", "ball", HERE), ("end", "cone", THERE)]
    assert story(play(Pipeline(either), *shots)) == expected


def test_a_thing_that_stays_put_is_still_seen(play, either):
    assert story(play(Pipeline(either), (ROOM, 1), (showing(ball=HERE), 20), fps=5)) == [("new", "ball", HERE)]


def test_lights_a_nudge_and_grey_frames_neither_end_an_appearance_nor_hide_the_next(play, either):
    def disturbed(picture):
        return np.roll(picture, 4, axis=1) * 0.6

    shots = (ROOM, 1), (showing(ball=HERE), 2), (np.full_like(ROOM, 128), 0.5), (showing(ball=HERE), 1)
    shots += (disturbed(showing(ball=HERE)), 3), (disturbed(showing(ball=HERE, cone=THERE)), 2)
    assert story(play(Pipeline(either), *shots)) == [("new", "ball", HERE), ("new", "cone", THERE)]


def test_an_untaught_thing_gives_nothing(play, either):
    assert play(Pipeline(either), (ROOM, 2), (showing(untaught=HERE), 8)) == []


def test_the_search_can_be_switched_off(play, either):
    assert play(Pipeline(either, foreground=False), (ROOM, 1), (showing(ball=HERE, side=40), 2)) == []


def test_things_that_touch_and_are_there_from_the_start_are_each_found_and_counted(play, locating):
    beside = (HERE[0] + 58, HERE[1])
    told = play(pipeline := Pipeline(locating), (showing(ball=HERE, ball2=beside, brick=THERE), 3))
    assert sorted(story(told), key=lambda step: step[2].expected) == [
        ("new", "ball", HERE),
        ("new", "ball", beside),
        ("new", "brick", THERE),
    ]
    assert pipeline.counts == {"ball": 2, "brick": 1}


def test_things_on_a_moving_belt_are_counted_at_a_line(play, locating):
    def belt(time):
        return np.roll(np.hstack([showing(ball=(40, 80), cone=(100, 170)), ROOM]), round(70 * time), axis=1)[:, :320]

    told = play(pipeline := Pipeline(locating, lines={"gate": (0.6, 0, 0.6, 1)}), (belt, 6))
    assert sorted((c.type, c.result.label) for _, c in told) == [
        (t, n) for t in ("end", "new") for n in ("ball", "cone")
    ]
    assert pipeline.totals == {"gate": {"ball": {"in": 1, "out": 0}, "cone": {"in": 1, "out": 0}}}


def test_a_window_gives_what_the_whole_frame_gives(locating):
    frames = showing(ball=HERE), showing(ball=HERE, cone=THERE)
    lit = (np.vstack([frame[:-4], np.full_like(frame[:4], 255)]) for frame in frames)  # so that exposure stays put
    before, after = (prepare(frame, grid_of(ROOM)) for frame in lit)
    detector, change = LocatorDetector(locating.locator), ChangeDetector()
    detector.detect(before, change.changed(before, 0))
    changed = change.changed(after, 0.2)
    whole = [box for box, confidence in decode_locations(locating.locator(after)) if confidence > 0.9]
    windowed = [found.box for found in detector.detect(after, changed) if found.confidence > 0.9]
    assert (len(whole), changed.mean() < 0.1) == (2, True)
    assert np.array(sorted(windowed)) == pytest.approx(np.array(sorted(whole)), abs=0.02)


@pytest.mark.parametrize("runtime", ["onnx", "tflite"])
def test_each_thing_in_a_cluttered_still_is_found(located_model, falcn, tmp_path, runtime):
    model = shutil.copy(located_model, tmp_path / "toys.falcn")
    assert falcn("convert", model, "--runtime", runtime, "-o", model)[0] == 0
    desk = cv2.resize(showing(45, ball=HERE, cone=THERE, untaught=(230, 50), brick=(70, 190)), (640, 480))
    things = sorted(Recognizer.load(model).recognize(desk).objects, key=lambda thing: thing.label)
    assert [thing.label for thing in things] == ["ball", "brick", "cone"]
    assert things[0].box == pytest.approx((0.18, 0.24, 0.32, 0.43), abs=0.04)


def test_a_picture_that_one_thing_fills_is_not_searched(locating, monkeypatch):
    monkeypatch.setattr("edge_agent.recognition.clutter._FILLED", 2)  # so that the probe alone decides
    monkeypatch.setattr("edge_agent.recognition.clutter.decode_locations", lambda _: pytest.fail("it was searched"))
    for name, photo in toy_photos().items():
        assert locating.recognize(cv2.resize(photo, None, fx=3, fy=3)).label == name.partition("/")[0]


def test_a_small_cameras_still_is_searched_too(locating):
    assert [thing.label for thing in locating.recognize(showing(45, ball=HERE)).objects] == ["ball"]


def test_a_thing_that_the_locator_misses_is_found_once_it_lies_still(play, located_model, monkeypatch):
    monkeypatch.setattr("edge_agent.video.detectors.decode_locations", lambda _: [])
    told = play(Pipeline(Recognizer.load(located_model)), (ROOM, 1), (showing(ball=HERE), 12), (ROOM, 3))
    assert story(told) == [("new", "ball", HERE), ("end", "ball", HERE)]
