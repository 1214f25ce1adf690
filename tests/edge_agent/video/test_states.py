"""A small lamp in a room, which is on or off."""

import json

import cv2
import numpy as np
import pytest

from edge_agent import FalcnError, Pipeline, Recognizer
from edge_agent.pictures.boxes import crop
from tests.support.cameras import noisy
from tests.support.things import room, write_photos
from trainer.teaching.enrolling import enroll
from trainer.training import Settings, train
from trainer.training.summary import training_summary

OFF, ON = (cv2.circle(room(), (500, 120), 7, color, cv2.FILLED) for color in ((40, 40, 40), (90, 255, 255)))
ZONE = (0.5, 0.0, 1.0, 0.5)


def lamp_gallery(folder, box=(0, 0, 1, 1)):
    rng, views = np.random.default_rng(0), {"off": OFF, "on": ON}
    photos = {f"{name}/{n}.png": noisy(crop(view, box), rng, 3) for name, view in views.items() for n in range(3)}
    return write_photos(folder / "gallery", photos)


@pytest.fixture(scope="module")
def lamp(tmp_path_factory, hub):
    folder = tmp_path_factory.mktemp("lamp")
    return folder / "lamp.falcn", train(lamp_gallery(folder), folder / "lamp.falcn", Settings(runtime="both"))


@pytest.fixture(scope="module")
def recognizer(lamp):
    return Recognizer.load(lamp[0])


def story(told):
    return [(change.type, change.result.label) for _, change in told]


def test_training_sees_that_they_are_states_and_where_they_differ(lamp):
    report = lamp[1]
    left, top, right, bottom = report.region
    assert (report.kind, report.duplicates, report.contradictions, report.clean.top1) == ("states", [], [], 1)
    assert (left < 500 / 640 < right, top < 120 / 480 < bottom, (right - left) * (bottom - top) < 0.08) == (True,) * 3
    assert "states of one fixed view" in training_summary(report)


@pytest.mark.parametrize("zones", [{}, {"corner": ZONE}])
def test_a_state_flips_once_and_soon(play, recognizer, zones):
    told = play(Pipeline(recognizer, zones=zones), (OFF, 3), (ON, 3), (OFF, 3))
    assert story(told) == [("new", "off"), ("end", "off"), ("new", "on"), ("end", "on"), ("new", "off")]
    times = [time for time, _ in told]
    assert (times[1] == times[2] <= 4.5, times[3] == times[4] <= 7.5) == (True, True)
    assert told[0][1].box[0] < 500 / 640 < told[0][1].box[2]


def test_a_passer_by_and_a_change_of_light_flip_nothing(play, recognizer):
    def passing(time):
        return cv2.ellipse(ON.copy(), ((300 + 200 * time, 240), (130, 460), 0), (50, 40, 35), cv2.FILLED)

    told = play(Pipeline(recognizer), (ON, 2), (passing, 2), (ON * (0.4, 0.5, 0.6), 3), (OFF, 0.4), (ON, 2))
    assert story(told) == [("new", "on")]


@pytest.mark.parametrize("cover", [np.zeros_like(ON), np.full_like(ON, 140)])
def test_no_state_is_open_while_the_view_is_blocked(play, recognizer, cover):
    assert story(play(Pipeline(recognizer), (ON, 2), (cover, 5), (ON, 2))) == [
        ("new", "on"),
        ("end", "on"),
        ("new", "on"),
    ]


def test_a_zone_may_be_taught_with_its_own_pictures(play, tmp_path, hub):
    train(lamp_gallery(tmp_path, ZONE), tmp_path / "zone.falcn", Settings(kind="states", preset="fast"))
    pipeline = Pipeline(Recognizer.load(tmp_path / "zone.falcn"), zones={"corner": ZONE})
    assert story(play(pipeline, (OFF, 2), (ON, 2))) == [("new", "off"), ("end", "off"), ("new", "on")]


def test_a_query_gives_the_state_on_either_runtime(lamp, falcn, tmp_path):
    write_photos(tmp_path, {"new/1.png": ON, "new/2.png": OFF})
    falcn("convert", lamp[0], "--runtime", "tflite", "-o", tmp_path / "lite.falcn")
    for model in (lamp[0], tmp_path / "lite.falcn"):
        lines = falcn("query", model, tmp_path / "new", "--json")[1].splitlines()
        assert [json.loads(line)["label"] for line in lines] == ["on", "off"]


def test_what_states_cannot_do_is_refused_with_its_cause(lamp, tmp_path):
    with pytest.raises(FalcnError, match="only by training again"):
        enroll(lamp[0], "dim", [])
    with pytest.raises(FalcnError, match="MobileNet"):
        train(lamp_gallery(tmp_path), tmp_path / "lamp.falcn", Settings(kind="states", encoders=["classic"]))


def test_a_zone_in_which_nothing_differs_has_no_state(play, recognizer):
    assert play(Pipeline(recognizer, zones={"floor": (0, 0.6, 0.5, 1)}), (ON, 2)) == []
