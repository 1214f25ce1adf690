import cv2
import numpy as np
import pytest

from edge_agent.pictures.boxes import iou
from edge_agent.video.background import BackgroundModel
from tests.support.cameras import noisy, specked
from tests.support.things import room, with_toy

BALL = (340 / 640, 140 / 480, 460 / 640, 260 / 480)
DISTURBANCES = {
    "none": lambda frame, rng: frame,
    "grain": lambda frame, rng: noisy(frame, rng, 25),
    "specks": specked,
    "lights off": lambda frame, rng: noisy(frame * 0.25, rng, 3),
    "amber lamp": lambda frame, rng: noisy(frame * (0.6, 1.0, 1.25), rng),
    "lamp at one side": lambda frame, rng: noisy(frame * np.linspace(0.7, 1.1, 640)[:, None], rng),
    "nudge": lambda frame, rng: cv2.warpAffine(frame, np.float32([[1, 0, 9], [0, 1, -6]]), (640, 480), borderMode=1),
    "other size": lambda frame, rng: cv2.resize(frame, (1280, 720)),
}


@pytest.mark.parametrize("kind", DISTURBANCES)
def test_only_a_thing_differs_from_the_background(kind):
    rng, disturb = np.random.default_rng(0), DISTURBANCES[kind]
    assert BackgroundModel(noisy(room(), rng)).compare(disturb(room(), rng)) == []
    [region] = BackgroundModel(noisy(room(), rng)).compare(disturb(with_toy(room(), "ball", (400, 200), 120), rng))
    assert iou(region.box, BALL) > 0.7


def test_a_thing_stays_foreground_until_it_is_absorbed_and_then_leaves_a_vacated_place():
    background, frame = BackgroundModel(room()), with_toy(room(), "ball", (400, 200), 120)
    for _ in range(100):
        [region] = background.compare(frame)
    assert not background.is_vacated(region)
    background.absorb(region, sparing=np.zeros_like(region.mask))
    assert background.compare(frame) == []
    [gap] = background.compare(room())
    assert background.is_vacated(gap)


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_frame_neither_fails_nor_corrupts_the_background(level):
    background = BackgroundModel(room())
    background.compare(np.full((1, 1, 3), level, np.uint8))
    assert background.compare(room()) == []
