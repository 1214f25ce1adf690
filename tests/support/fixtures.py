"""Fixtures for tests that need a broker."""

import pytest

from tests.support.servers import Mosquitto
from tests.support.subscriber import Subscriber


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def subscriber(broker):
    with Subscriber(broker.port) as listening:
        yield listening
