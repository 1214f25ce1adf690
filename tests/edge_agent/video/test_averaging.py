import cv2
import numpy as np
import pytest

from edge_agent.video.averaging import FrameAverager
from tests.support.cameras import noisy, specked


@pytest.mark.parametrize("corrupt", [lambda image, rng: noisy(image, rng, 25), specked])
def test_a_still_scene_loses_most_of_its_noise(sights, corrupt):
    rng, averager, truth = np.random.default_rng(0), FrameAverager(), sights["cat"]
    errors = [cv2.norm(averager.add(corrupt(truth, rng), moving=False), truth) for _ in range(10)]
    assert errors[1] < 0.75 * errors[0]
    assert errors[-1] < 0.45 * errors[0]


def test_motion_or_a_new_size_leaves_no_ghost(sights):
    averager = FrameAverager()
    averager.add(sights["cat"], moving=False)
    assert averager.add(sights["coffee"], moving=True) is sights["coffee"]
    assert np.array_equal(averager.add(sights["cat"][:50], moving=False), sights["cat"][:50])
