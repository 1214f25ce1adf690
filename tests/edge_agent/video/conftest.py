import numpy as np
import pytest

from tests.support.cameras import noisy


@pytest.fixture
def play():
    def play(pipeline, *shots, sigma=5, fps=10):
        """Each `new` and `end` with its time. A shot is a picture, or a function of the time, and its seconds."""
        rng, told, start = np.random.default_rng(0), [], 0
        for shot, seconds in shots:
            for number in range(round(fps * seconds)):
                picture, time = shot(number / fps) if callable(shot) else shot, start + number / fps
                told += [(time, c) for c in pipeline.process(noisy(picture, rng, sigma), time) if c.type != "update"]
            start += seconds
        return told

    return play
