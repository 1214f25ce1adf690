"""Whole views, zones and settings, with a model that has no locator."""

from contextlib import suppress
from itertools import count

import cv2
import numpy as np
import pytest

from edge_agent import FalcnError, Pipeline, Recognizer
from edge_agent.pictures.resizing import small_jpeg
from tests.support.things import room, with_toy


@pytest.fixture(scope="module")
def recognizer(model):
    return Recognizer.load(model)


def test_a_thing_in_view_at_start_is_one_appearance_and_costs_next_to_nothing(play, recognizer, sights, monkeypatch):
    asked, ask = [], Recognizer.recognize_view
    monkeypatch.setattr(Recognizer, "recognize_view", lambda *arguments: asked.append(1) or ask(*arguments))
    told = play(pipeline := Pipeline(recognizer), (sights["cat"], 30))
    assert [(change.type, change.result.label) for _, change in told] == [("new", "cat")]
    assert (len(asked) < 16, pipeline.counts) == (True, {"cat": 1})
    assert ([change.type for change in pipeline.end_all()], pipeline.counts) == (["end"], {})


@pytest.mark.parametrize("fps", [0.5, 2, 30])
def test_a_thing_that_fills_the_frame_is_one_appearance_at_any_frame_rate(play, recognizer, sights, fps):
    for label in sights.labels:
        told = play(Pipeline(recognizer), (sights.nothing, 2), (sights[label], 12), (sights.nothing, 4), fps=fps)
        assert [(change.type, change.result.label) for _, change in told] == [("new", label), ("end", label)]


def test_each_zone_has_its_own_appearances_and_box(play, recognizer, sights):
    pipeline = Pipeline(recognizer, zones={"left": (0, 0, 0.5, 1), "right": (0.5, 0, 1, 1)})
    both, one = np.hstack([sights["cat"], sights["coffee"]]), np.hstack([sights.nothing, sights["coffee"]])
    told = [(c.zone, c.type, c.result.label, c.result.objects[0].box) for _, c in play(pipeline, (both, 2), (one, 3))]
    assert sorted(told[:2]) == [("left", "new", "cat", (0, 0, 0.5, 1)), ("right", "new", "coffee", (0.5, 0, 1, 1))]
    assert told[2:] == [("left", "end", "cat", (0, 0, 0.5, 1))]


def test_a_picture_without_a_time_stands_alone(recognizer, sights):
    for unknown, picture, label in ((False, sights["cat"], "cat"), (True, sights.nothing, None)):
        changes = Pipeline(recognizer, unknown=unknown).process(picture, None)
        assert [(change.type, change.result.label) for change in changes] == [("new", label), ("end", label)]
    assert Pipeline(recognizer).process(sights.nothing, None) == []


def test_another_model_keeps_the_appearances_that_it_agrees_with(model, recognizer, toy_model, sights):
    pipeline, told = Pipeline(recognizer), []
    for number in range(150):
        if number in (50, 100):
            pipeline.recognizer = Recognizer.load(model if number == 50 else toy_model)
        told += [(number // 50, change.type) for change in pipeline.process(sights["cat"], number / 10)]
    assert told == [(0, "new"), (2, "end")]


def test_a_failure_in_one_zone_loses_no_event_of_another(recognizer, sights, monkeypatch):
    pipeline = Pipeline(recognizer, zones={"left": (0, 0, 0.5, 1), "right": (0.5, 0, 1, 1)})
    both, ask, calls, told = np.hstack([sights["cat"], sights["coffee"]]), Recognizer.recognize_view, count(1), []
    monkeypatch.setattr(Recognizer, "recognize_view", lambda *asked: 1 / (next(calls) % 3) and ask(*asked))
    for time in np.repeat(np.arange(0, 3, 0.2), 3):
        with suppress(ZeroDivisionError):
            told += pipeline.process(both, time)
    assert sorted((change.type, change.result.label) for change in told) == [("new", "cat"), ("new", "coffee")]


def test_an_unknown_thing_is_reported_with_its_box_on_request(play, recognizer):
    shots = (room(), 2), (lambda time: with_toy(room(), "untaught", (200 + 20 * time, 240), 120), 2), (room(), 3)
    assert play(Pipeline(recognizer), *shots) == []
    (_, new), (_, end) = play(Pipeline(recognizer, unknown=True), *shots)
    assert (new.type, new.result.label, new.result.objects, end.type, end.id) == ("new", None, [], "end", new.id)
    assert new.box == pytest.approx((0.27, 0.38, 0.44, 0.62), abs=0.04)


def clock(time):
    return cv2.putText(
        room(), f"2027-01-07 12:00:{int(time):02}", (10, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.8, [255] * 3, 2
    )


def cloud(time):
    shade = 1 - 0.5 * np.exp(-(((np.arange(640) - 100 * time) / 150) ** 2))
    return room() * shade[:, None]


def night(time):
    return cv2.cvtColor(room()[..., 2], cv2.COLOR_GRAY2BGR) * 0.7 + 20


@pytest.mark.parametrize("shot", [clock, cloud, night])
def test_a_clock_a_cloud_and_night_vision_are_no_unknown_things(play, recognizer, shot):
    assert play(Pipeline(recognizer, unknown=True), (clock(0) if shot is clock else room(), 1), (shot, 6)) == []


@pytest.mark.parametrize("settings", [{"grace": -1}, {"treshold": 0.4}, {"lines": {"door": (0.5, 0.5, 0.5, 0.5)}}])
def test_a_wrong_setting_is_named(recognizer, settings):
    with pytest.raises(FalcnError, match=next(iter(settings))[:4]):
        Pipeline(recognizer, **settings)


def test_time_must_not_go_back(recognizer, sights):
    (pipeline := Pipeline(recognizer)).process(sights.nothing, 5.0)
    with pytest.raises(FalcnError, match="must not go back"):
        pipeline.process(sights.nothing, 4.0)


def test_a_snapshot_of_pure_noise_still_fits_a_hosted_broker():
    assert len(small_jpeg(np.random.default_rng(0).integers(0, 256, (640, 640, 3), np.uint8))) < 2**17


def test_new_thresholds_keep_an_appearance_that_meets_them_and_a_new_view_ends_it(model, sights):
    pipeline, ticks = Pipeline(Recognizer.load(model)), iter(range(1000))

    def told(**settings):
        pipeline.configure(**settings)
        changes = (change for _ in range(15) for change in pipeline.process(sights["cat"], next(ticks) / 5))
        return [(change.type, change.zone) for change in changes if change.type != "update"]

    assert told() == [("new", None)]
    assert told(threshold=0.999999, thresholds={"cat": 0.4}, lines={"door": (0, 0, 1, 1)}) == []
    assert told(zones={"all": (0, 0, 1, 1)}) == [("end", None), ("new", "all")]
    assert told(zones={"all": (0, 0, 1, 1)}, thresholds={"cat": 0.999999}) == [("end", "all")]
