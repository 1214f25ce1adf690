"""The password in the environment goes only to the broker that the command line names."""

import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from edge_agent import FalcnError
from edge_agent.mqtt.settings import PASSWORD_VARIABLE, BrokerError, BrokerSettings
from edge_agent.service.config_file import read_config
from tests.support.servers import Mosquitto
from tests.support.waiting import program
from trainer.fleet import Fleet
from trainer.studio.devices import Devices

SECRET = "s3cret"


@pytest.fixture
def brokers(tmp_path, monkeypatch):
    """The URLs of two that let in only `me` with the variable's password. So to be let in is to have sent it."""
    monkeypatch.setenv(PASSWORD_VARIABLE, SECRET)
    users = tmp_path / "users"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", users, "me", SECRET], check=True)
    with ExitStack() as stack:
        urls = []
        for name in ("own", "other"):
            (tmp_path / name).mkdir()
            urls.append(stack.enter_context(Mosquitto(tmp_path / name, f"password_file {users}", anonymous=False)).url)
        yield urls


@contextmanager
def started(broker):
    devices = Devices(broker, None)
    try:
        devices.resume()
        yield devices
    finally:
        devices.leave()


def test_a_typed_broker_gets_only_a_typed_password(brokers):
    own, other = brokers
    with started(BrokerSettings(own, "me")) as devices:
        assert devices.state().joined
        for typed in ((other, "me"), (other.replace("://", "://me@"),)):
            with pytest.raises(BrokerError, match="password"):
                devices.join(*typed)
        devices.join(other, "me", SECRET)
        devices.join(own, "me")


@pytest.mark.parametrize("username", [None, "me"])
def test_a_remembered_broker_gets_none(brokers, username):
    with started(BrokerSettings()) as devices:
        devices.join(brokers[1], "me", SECRET)
    with started(BrokerSettings(username=username)) as devices:
        state = devices.state()
        assert (state.broker, state.joined, "password" in state.error) == (brokers[1], False, True)


def test_a_program_that_names_its_broker_still_uses_the_variable(brokers):
    with Fleet.connect(BrokerSettings(brokers[1], "me")) as fleet:
        assert fleet.error is None


def test_the_broker_table_has_no_key_for_it(tmp_path):
    (config := tmp_path / "agent.toml").write_text("[broker]\nreads_environment = false\n")
    with pytest.raises(FalcnError, match="reads_environment"):
        read_config(config)
