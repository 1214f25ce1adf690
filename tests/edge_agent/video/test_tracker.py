from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent.results import WHOLE_FRAME, Candidate, Neighbor, Result, Thing, sigmoid
from edge_agent.video.tracker import Tracker, single_picture
from tests.support.events import LEAVE, scores

TEA, JAM, NOTHING = scores(tea=0.95, jam=0.02), scores(jam=0.95, tea=0.02), scores(tea=0.02, jam=0.01)
LEFT, RIGHT = (0.0, 0.2, 0.3, 0.8), (0.6, 0.2, 0.9, 0.8)


def follow(results, fps=10, **options):
    tracker = Tracker(0.5, LEAVE, grace=1.5, **options)
    return [change for frame, result in enumerate(results) for change in tracker.observe(frame / fps, result)]


def story(changes):
    return [(change.type, change.result.label) for change in changes]


def things(*objects):
    return Result(
        objects[0].label, objects[0].score, 0, [Candidate(objects[0].label, objects[0].score)], [], [*objects]
    )


@pytest.mark.parametrize("fps", [1, 5, 15, 60])
def test_one_appearance_is_one_new_and_one_end(fps):
    changes = follow([NOTHING] * fps + [TEA] * 4 * fps + [NOTHING] * 5 * fps, fps)
    assert story(changes) == [("new", "tea"), ("end", "tea")]
    assert changes[0].id == changes[1].id
    assert changes[0].result.score == changes[0].result.candidates[0].score == pytest.approx(0.95)


@pytest.mark.parametrize("fps", [0.1, 1, 15])
def test_one_frame_alone_starts_nothing(fps):
    assert follow(([NOTHING] * 10 + [scores(tea=1.0)]) * 5, fps) == []


def test_a_passing_shadow_starts_no_second_appearance():
    assert story(follow([TEA] * 20 + [NOTHING] * 12 + [TEA] * 20)) == [("new", "tea")]


def test_a_return_after_the_grace_time_is_a_new_appearance():
    changes = follow([TEA] * 20 + [NOTHING] * 25 + [TEA] * 20)
    assert [change.type for change in changes] == ["new", "end", "new"]
    assert changes[0].id != changes[2].id


def test_a_score_between_the_thresholds_keeps_an_appearance_and_starts_none():
    assert story(follow([TEA] * 10 + [scores(tea=0.35)] * 200)) == [("new", "tea")]
    assert follow([scores(tea=0.45)] * 200) == []


def test_a_weak_but_steady_match_is_reported():
    assert story(follow([scores(tea=0.55)] * 15)) == [("new", "tea")]


def test_updates_come_only_when_the_answer_improves():
    changes = follow([scores(tea=0.6)] * 30 + [scores(tea=0.55)] * 30 + [scores(tea=0.9)] * 30 + [scores(tea=0.6)] * 30)
    assert [change.type for change in changes[:2]] == ["new", "update"]
    assert np.all(np.diff([change.result.score for change in changes]) >= 0.099)


def test_a_stream_is_judged_better_than_its_frames():
    rng = np.random.default_rng(0)
    present, absent = (score_of_each(rng.normal(mean, 1.5, (100, 45))) for mean in (1.0, -2.5))
    assert np.mean(present < 0.5) > 0.2
    assert np.mean(absent > 0.5) > 0.04

    def appearances(clip):
        return sum(change.type == "new" for change in follow([scores(tea=score) for score in clip], fps=15))

    assert [appearances(clip) for clip in present] == [1] * 100
    assert [appearances(clip) for clip in absent] == [0] * 100


def score_of_each(odds):
    return np.vectorize(sigmoid)(odds)


def test_two_labels_that_take_turns_for_one_thing_are_one_appearance():
    changes = follow([scores(tea=0.8, jam=0.7), scores(tea=0.7, jam=0.8)] * 50)
    assert [change.type for change in changes] == ["new"]


def test_a_better_label_for_the_same_thing_is_an_update():
    changes = follow([scores(tea=0.6, jam=0.4)] * 20 + [scores(tea=0.6, jam=0.97)] * 20 + [NOTHING] * 30)
    assert (story(changes)[0], story(changes)[-1]) == (("new", "tea"), ("end", "jam"))
    assert len({change.id for change in changes}) == 1


@pytest.mark.parametrize("second", [JAM, scores(jam=0.95, tea=0.4)])
def test_one_thing_swapped_for_another_is_two_appearances(second):
    changes = [change for change in follow([TEA] * 20 + [second] * 40) if change.type != "update"]
    assert story(changes) == [("new", "tea"), ("new", "jam"), ("end", "tea")]


def test_a_thing_whose_place_is_taken_is_no_longer_in_view():
    tracker = Tracker(0.5, LEAVE, grace=5)
    for frame, result in enumerate([TEA] * 10 + [JAM] * 10):
        tracker.observe(frame / 10, result)
    assert story(tracker.in_view()) == [("new", "jam")]
    assert story(tracker.end_all()) == [("end", "tea"), ("end", "jam")]


def test_each_thing_in_view_is_its_own_appearance():
    left, right = Thing("tea", 0.9, LEFT), Thing("tea", 0.95, RIGHT)
    changes = follow([things(right, left)] * 10 + [things(left)] * 30)
    assert [(change.type, change.result.objects[0].box) for change in changes] == [
        ("new", RIGHT),
        ("new", LEFT),
        ("end", RIGHT),
    ]


def test_a_moving_thing_stays_one_appearance():
    path = [things(Thing("tea", 0.9, (x, 0.2, x + 0.1, 0.4))) for x in np.linspace(0, 0.9, 8)]
    assert story(follow(path + path[::-1])) == [("new", "tea")]


def test_photos_without_labels_are_told_apart():
    def like(first, second):
        neighbors = [Neighbor(first, None, 0.9), Neighbor(second, None, 0.4)]
        return Result(None, 0.9, 0, [], neighbors, [Thing(None, 0.9, WHOLE_FRAME)])

    changes = follow([like("a.jpg", "b.jpg")] * 20 + [like("b.jpg", "a.jpg")] * 30)
    told = [(change.type, change.result.neighbors[0].image) for change in changes]
    assert told == [("new", "a.jpg"), ("new", "b.jpg"), ("end", "a.jpg")]


def test_skipped_frames_add_no_evidence_but_let_the_grace_time_run():
    assert follow([TEA] + [None] * 100) == []
    assert story(follow([TEA] * 10 + [None] * 100)) == [("new", "tea")]
    assert story(follow([TEA] * 10 + [NOTHING] * 6 + [None] * 20)) == [("new", "tea"), ("end", "tea")]


@pytest.mark.parametrize(("wanted", "expected"), [(True, [("new", None), ("end", None)]), (False, [])])
def test_unknown_things_are_reported_on_request(wanted, expected):
    tracker = Tracker(0.5, LEAVE, grace=1.5, report_unknown=wanted)
    changes = [change for frame in range(80) for change in tracker.observe(frame / 10, NOTHING, moving=20 < frame < 40)]
    assert story(changes) == expected
    assert story(single_picture(NOTHING, report_unknown=wanted)) == expected


def test_an_unknown_thing_that_is_put_down_at_once_is_reported_and_an_empty_scene_is_not():
    def told(moves_at):
        tracker = Tracker(0.5, LEAVE, grace=1.5, report_unknown=True)
        frames = range(80)
        return story(c for frame in frames for c in tracker.observe(frame / 10, NOTHING, moving=frame in moves_at))

    assert told({30}) == [("new", None), ("end", None)]
    assert told(set()) == []


SCORES = st.floats(0, 1)
STRETCHES = st.tuples(st.none() | st.builds(scores, tea=SCORES, jam=SCORES), st.integers(1, 20), st.floats(0, 2))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(STRETCHES, max_size=12), st.floats(0, 3), st.booleans())
def test_every_appearance_is_one_new_then_updates_then_one_end(stretches, grace, unknown):
    tracker, time, changes = Tracker(0.5, LEAVE, grace, unknown), 0.0, []
    for result, frames, step in stretches:
        for _ in range(frames):
            time += step
            changes += tracker.observe(time, result, moving=frames % 2 == 0)
    changes += tracker.end_all()
    for appearance, count in Counter(change.id for change in changes).items():
        steps = [change for change in changes if change.id == appearance]
        assert [step.type for step in steps] == ["new", *["update"] * (count - 2), "end"]
        assert all(step.result.score >= 0.5 for step in steps if step.result.objects)


def test_a_thing_that_comes_to_rest_elsewhere_gets_one_update_with_its_new_box():
    path = [things(Thing("tea", 0.9, (x, 0.2, x + 0.1, 0.4))) for x in [0.0] * 10 + [0.2, 0.4, 0.6] + [0.8] * 30]
    assert [(change.type, change.result.objects[0].box[0]) for change in follow(path)] == [("new", 0), ("update", 0.8)]


def test_each_of_several_things_carries_its_own_details():
    both = things(Thing("tea", 0.95, LEFT, {"price": "1"}), Thing("jam", 0.9, RIGHT, {"price": "2"}))
    assert [change.result.details for change in follow([both] * 10)] == [{"price": "1"}, {"price": "2"}]
