import cv2
import numpy as np
import pytest
from skimage import data

from edge_agent.video.motion import MotionDetector
from tests.support.cameras import noisy, specked

SCENE = cv2.resize(data.coffee(), (320, 240))


CAMERAS = {
    "clean": lambda image, rng: image,
    "grainy": lambda image, rng: noisy(image, rng, 30),
    "specked": specked,
    "dark": lambda image, rng: noisy(image / 5, rng, 4),
}


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_noise_is_no_change_and_a_small_thing_is(camera):
    rng, detector = np.random.default_rng(0), MotionDetector()
    changes = [detector.changed(camera(SCENE, rng)) for _ in range(70)]
    assert not any(changes)
    visited = SCENE.copy()
    visited[100:125, 150:175] = (20, 200, 230)
    assert detector.changed(camera(visited, rng))


def test_a_slow_drift_is_noticed():
    detector = MotionDetector()
    assert any(detector.changed(cv2.add(SCENE, step // 4)) for step in range(80))
