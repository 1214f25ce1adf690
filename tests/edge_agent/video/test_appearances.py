"""Tracking, identifying and announcing, from detections and results that are made by hand."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent.camera_settings import CameraSettings
from edge_agent.results import WHOLE_FRAME, Neighbor, Result, Thing, sigmoid
from edge_agent.video.appearances import Announcer
from edge_agent.video.counting import LineCounter
from edge_agent.video.detectors import Detection
from edge_agent.video.identity import Identity
from edge_agent.video.tracker import Tracker
from tests.support.events import LEAVE, scores

TEA, JAM, NOTHING = scores(tea=0.95, jam=0.02), scores(jam=0.95, tea=0.02), scores(tea=0.02, jam=0.01)


def at(x, y=0.5, result=TEA, side=0.2):
    return Detection((x - side / 2, y - side / 2, x + side / 2, y + side / 2), result=result)


def follow(looks, grace=1.5, counter=None, shifts=None, finish=False):
    """Five looks a second. Each is a list of detections, or a result for the thing in the middle."""
    camera = CameraSettings(0, leave_threshold=LEAVE, grace=grace)
    tracker, announcer, identities, changes = Tracker(grace), Announcer(camera), {}, []
    for number, look in enumerate(looks):
        time, shift = number / 5, np.array((shifts or {}).get(number, (0, 0)))
        tracker.update([at(0.5, result=look)] if isinstance(look, Result) else look, time, shift, announcer.reports)
        tracker.expire(time, announcer.reports)
        identities = {track: identities.get(track) or Identity(camera) for track in tracker.tracks}
        for track, identity in identities.items():
            if track.seen_at == time:
                identity.add(track.detection.result, time)
        changes += announcer.update(identities, time)
        if counter:
            counter.update(announcer.reports, lambda box: box)
    return changes + announcer.end_all() * finish


def story(changes):
    return [(change.type, change.result.label) for change in changes if change.type != "update"]


def test_one_appearance_is_one_new_and_one_end():
    changes = follow([[]] * 5 + [TEA] * 20 + [[]] * 10)
    assert story(changes) == [("new", "tea"), ("end", "tea")]
    assert changes[0].id == changes[1].id


def test_an_odd_frame_or_two_start_nothing():
    assert follow(([NOTHING] * 10 + [scores(tea=1.0)] * 2) * 5) == []


@pytest.mark.parametrize("gap", [[], NOTHING])
def test_a_thing_outlasts_being_hidden_or_smeared_but_not_beyond_the_grace_time(gap):
    assert story(follow([TEA] * 10 + [gap] * 6 + [TEA] * 10)) == [("new", "tea")]
    changes = follow([TEA] * 10 + [gap] * 12 + [TEA] * 10)
    assert [change.type for change in changes] == ["new", "end", "new"]
    assert changes[0].id != changes[2].id


def test_a_score_between_the_thresholds_keeps_an_appearance_and_starts_none():
    assert story(follow([TEA] * 5 + [scores(tea=0.35)] * 100)) == [("new", "tea")]
    assert follow([scores(tea=0.45)] * 100) == []


def test_three_crops_in_a_row_must_reach_the_threshold():
    weak, miss = scores(tea=0.55), scores(tea=0.45)
    assert [len(follow(looks)) for looks in ([weak] * 3, [TEA] * 2, [TEA, TEA, miss, TEA, TEA])] == [1, 0, 0]


def test_updates_come_only_when_the_answer_improves():
    changes = follow([scores(tea=score) for score in (0.6, 0.55, 0.9, 0.6) for _ in range(15)])
    assert [(change.type, change.result.score) for change in changes] == [("new", 0.6), ("update", 0.9)]


def test_a_track_is_judged_better_than_its_crops():
    rng = np.random.default_rng(0)
    present, absent = (np.vectorize(sigmoid)(rng.normal(mean, 1.2, (100, 20))) for mean in (1.0, -2.5))
    assert (np.mean(present < 0.5) > 0.15, np.mean(absent > 0.5) > 0.01) == (True, True)
    assert [len(story(follow([scores(tea=score) for score in clip]))) for clip in present] == [1] * 100
    assert [follow([scores(tea=score) for score in clip]) for clip in absent] == [[]] * 100


def test_a_better_label_for_the_same_thing_is_an_update():
    changes = follow([scores(tea=0.6, jam=0.4)] * 10 + [scores(tea=0.6, jam=0.97)] * 10 + [[]] * 10)
    assert story(changes) == [("new", "tea"), ("end", "jam")]
    assert len({change.id for change in changes}) == 1


def test_two_labels_that_take_turns_for_one_thing_are_one_appearance():
    assert story(follow([scores(tea=0.8, jam=0.7), scores(tea=0.7, jam=0.8)] * 50)) == [("new", "tea")]


def test_one_thing_swapped_for_another_is_two_appearances():
    assert story(follow([TEA] * 10 + [JAM] * 10)) == [("new", "tea"), ("end", "tea"), ("new", "jam")]


def test_two_of_a_kind_keep_their_ids_as_they_cross():
    path = np.linspace(0.1, 0.9, 16)
    changes = follow([[at(x), at(1 - x, 0.53)] for x in path] + [[at(0.9)]] * 12)
    first, second, *_ = changes
    assert (first.box[0] < 0.3 < second.box[0], story(changes)[2:]) == (True, [("end", "tea")])
    assert [change.id for change in changes if change.type == "end"] == [second.id]


def test_two_that_are_detected_as_one_while_they_cross_keep_their_ids():
    path = np.linspace(0.15, 0.85, 19)
    looks = [[at(0.5, 0.53)] if abs(x - 0.5) < 0.05 else [at(x), at(1 - x, 0.56)] for x in path]
    _, second, *later = follow(looks + [[at(0.85)]] * 12)
    assert [(change.type, change.id) for change in later if change.type != "update"] == [("end", second.id)]


def test_one_that_leaves_while_another_enters_elsewhere_is_two():
    assert story(follow([[at(0.2)]] * 10 + [[at(0.8)]] * 10)) == [("new", "tea"), ("new", "tea"), ("end", "tea")]


def test_a_small_thing_is_followed_through_a_nudge():
    looks = [[at(0.3, side=0.05)]] * 10 + [[at(0.4, side=0.05)]] * 10
    assert story(follow(looks, shifts={10: (0.1, 0)})) == [("new", "tea")]
    assert len(story(follow(looks))) == 3


def test_a_thing_that_comes_to_rest_elsewhere_gets_one_update_with_its_new_box():
    changes = follow([[at(x)] for x in [0.2] * 5 + [0.3, 0.4, 0.5, 0.6] + [0.7] * 20])
    assert [(change.type, change.box[0]) for change in changes] == [("new", 0.1), ("update", 0.6)]


def test_a_thing_that_comes_near_enough_to_fill_the_view_keeps_its_id():
    changes = follow([[at(0.5)]] * 10 + [[Detection(WHOLE_FRAME, result=TEA)]] * 20)
    assert [(change.type, change.box) for change in changes][1:] == [("update", WHOLE_FRAME)]


def test_the_sides_of_a_doubtful_thing_that_fills_the_view_are_one_thing():
    sides = [at(0.35, side=0.45), at(0.65, side=0.45)]
    assert len(follow([sides] * 10)) == 2
    assert len(follow([[Detection(WHOLE_FRAME, result=scores(tea=0.4)), *sides]] * 10)) == 1


def test_photos_without_labels_are_told_apart():
    def like(first, second):
        neighbors = [Neighbor(first, None, 0.9), Neighbor(second, None, 0.4)]
        return Result(None, 0.9, 0, [], neighbors, [Thing(None, 0.9, WHOLE_FRAME)])

    changes = follow([like("a.jpg", "b.jpg")] * 10 + [like("b.jpg", "a.jpg")] * 10)
    told = [(change.type, change.result.neighbors[0].image) for change in changes]
    assert told == [("new", "a.jpg"), ("end", "a.jpg"), ("new", "b.jpg")]


@pytest.mark.parametrize(
    ("path", "y", "expected"),
    [
        (np.linspace(0.1, 0.9, 12), 0.3, {"tea": {"in": 1, "out": 0}}),
        (np.linspace(0.54, 0.1, 8), 0.3, {"tea": {"in": 0, "out": 1}}),  # crossed before it was named
        (0.5 + 0.3 * np.cos(np.linspace(0, 2 * np.pi, 30)), 0.3, {"tea": {"in": 1, "out": 1}}),
        ([0.4, 0.45] + [0.49, 0.51] * 20, 0.3, {}),  # jitter on the line
        (np.linspace(0.1, 0.9, 12), 0.8, {}),  # beyond its end
    ],
)
def test_a_line_counts_crossings_by_direction(path, y, expected):
    follow([[at(x, y)] for x in path], counter=LineCounter((0.5, 0.0, 0.5, 0.6), totals := {}))
    assert totals == expected


@pytest.mark.parametrize("later", [[NOTHING] * 12 + [TEA] * 6, [JAM] * 6])
def test_a_thing_that_is_named_again_has_still_crossed_once(later):
    looks = [[at(x)] for x in np.linspace(0.2, 0.8, 10)] + [[at(0.8, result=result)] for result in later]
    changes = follow(looks, counter=LineCounter((0.5, 0.0, 0.5, 1.0), totals := {}))
    assert (len(story(changes)), totals) == (3, {"tea": {"in": 1, "out": 0}})


def test_a_line_that_is_moved_does_not_count_again_what_has_crossed():
    counter = LineCounter((0.51, 0.0, 0.51, 1.0), totals := {}, since=2)
    late = SimpleNamespace(
        update=lambda tracks, same: any(t.seen_at >= 2 for t in tracks) and counter.update(tracks, same)
    )
    follow([[at(x)] for x in [*np.linspace(0.2, 0.8, 10), *np.linspace(0.8, 0.2, 10)]], counter=late)
    assert totals == {"tea": {"in": 0, "out": 1}}


SHARE = st.floats(0, 1)
SIGHT = st.builds(at, SHARE, SHARE, st.builds(scores, tea=SHARE, jam=SHARE), st.floats(0.05, 1))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(st.lists(SIGHT, max_size=3), st.integers(1, 10)), max_size=10), st.floats(0, 3))
def test_every_appearance_is_one_new_then_updates_then_one_end(stretches, grace):
    changes = follow([look for look, count in stretches for _ in range(count)], grace, finish=True)
    for appearance, count in Counter(change.id for change in changes).items():
        steps = [change for change in changes if change.id == appearance]
        assert [step.type for step in steps] == ["new", *["update"] * (count - 2), "end"]
        assert all(step.result.score >= 0.499 for step in steps)


def test_a_named_thing_that_is_no_longer_located_is_recognised_again_even_if_its_place_looks_the_same():
    identity, look = Identity(CameraSettings(0)), np.ones(1)
    for _ in range(3):
        identity.add(TEA, 0, look)
    assert [identity.wants(look, 1, announced=True, missed=missed) for missed in (False, True)] == [False, True]
