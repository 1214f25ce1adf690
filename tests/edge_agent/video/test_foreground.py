import numpy as np
import pytest

from edge_agent import Recognizer
from edge_agent.camera_settings import CameraSettings
from edge_agent.pictures.frames import Frame
from edge_agent.video.pipeline import Pipeline
from tests.support.cameras import noisy
from tests.support.things import room, with_toy

ROOM = room()[::2, ::2].copy()
HERE, THERE = (80, 80), (230, 150)


@pytest.fixture(scope="module")
def play(toy_model):
    recognizer = Recognizer.load(toy_model)

    def play(*shots, scene=None):
        """Each `new` and `end` as its type, label and the middle of its box."""
        scene, rng, told = scene or Pipeline(CameraSettings("")), np.random.default_rng(0), []
        pictures = [picture for picture, seconds in shots for _ in range(10 * seconds)]
        for number, picture in enumerate(pictures):
            for _, (kind, _, result) in scene.process(Frame(noisy(picture, rng, 5), number / 10), recognizer):
                middle = np.reshape(result.objects[0].box, (2, 2)).mean(axis=0) * (320, 240)
                told += [(kind, result.label, pytest.approx(tuple(middle), abs=15))] * (kind != "update")
        return told

    return play


def showing(**toys):
    picture = ROOM
    for name, center in toys.items():
        picture = with_toy(picture, name, center, 60)
    return picture


def test_small_things_come_and_go_each_with_its_own_box(play):
    shots = (ROOM, 1), (showing(ball=HERE), 2), (showing(ball=HERE, cone=THERE), 2), (showing(cone=THERE), 3), (ROOM, 3)
    assert play(*shots) == [
        ("new", "ball", HERE),
        ("new", "cone", THERE),
        ("end", "ball", HERE),
        ("end", "cone", THERE),
    ]


def test_a_thing_that_stays_put_is_still_seen_and_costs_next_to_nothing(play):
    scene = Pipeline(CameraSettings(""))
    assert play((ROOM, 1), (showing(ball=HERE), 30), scene=scene) == [("new", "ball", HERE)]
    assert scene.recognitions < 70


def test_a_thing_that_is_there_at_start_is_found_and_its_place_is_learnt_when_it_goes(play):
    told = play((showing(ball=THERE), 5), (ROOM, 4), (showing(cone=THERE), 2))
    assert told == [("new", "ball", THERE), ("end", "ball", THERE), ("new", "cone", THERE)]


def test_lights_and_a_nudge_neither_end_an_appearance_nor_hide_the_next(play):
    def disturbed(picture):
        return np.roll(picture, 4, axis=1) * 0.6

    shots = (ROOM, 1), (showing(ball=HERE), 2), (disturbed(showing(ball=HERE)), 4)
    told = play(*shots, (disturbed(showing(ball=HERE, cone=THERE)), 2))
    assert told == [("new", "ball", HERE), ("new", "cone", THERE)]


def test_a_thing_that_touches_another_is_its_own_appearance(play):
    beside = (HERE[0] + 56, HERE[1])
    told = play((ROOM, 1), (showing(ball=HERE), 2), (showing(ball=HERE, brick=beside), 4))
    assert told == [("new", "ball", HERE), ("new", "brick", beside)]


def test_an_untaught_thing_gives_nothing_and_the_scene_comes_to_rest(play):
    scene = Pipeline(CameraSettings(""))
    assert play((ROOM, 4), (showing(untaught=HERE), 20), scene=scene) == []
    assert scene.recognitions < 100


def test_it_can_be_switched_off(play):
    assert play((ROOM, 1), (showing(ball=HERE), 2), scene=Pipeline(CameraSettings("", foreground=False))) == []
