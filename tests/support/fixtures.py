"""Fixtures for tests of the running agent."""

import cv2
import numpy as np
import pytest

from tests.support.servers import Mosquitto
from tests.support.subscriber import Subscriber
from trainer.gallery import samples


class Sights(dict):
    """Frames of two things that `model` knows, by label, and of a bare wall."""

    labels = ("cat", "coffee")
    nothing = np.full((120, 160, 3), (150, 160, 165), np.uint8)


@pytest.fixture(scope="session")
def sights():
    photos = {label: samples.photograph(label) for label in Sights.labels}
    return Sights(
        {label: cv2.resize(photo, (160, 120), interpolation=cv2.INTER_AREA) for label, photo in photos.items()}
    )


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def subscriber(broker):
    with Subscriber(broker.port) as listening:
        yield listening
