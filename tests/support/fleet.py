"""Real agents on threads of this process, and a workstation that can say the wrong things to them."""

import hashlib
import threading
from contextlib import contextmanager

import msgspec
import pytest

from edge_agent.camera_settings import CameraSettings
from edge_agent.modelfile.archive import open_model, write_model
from edge_agent.modelfile.manifest import FORMAT, Label
from edge_agent.mqtt.settings import BrokerSettings
from edge_agent.protocol.commands import Offer, Response, Write, digest
from edge_agent.service.agent import Agent
from edge_agent.service.config import Config
from edge_agent.updates.identity import DeviceIdentity
from edge_agent.updates.keyring import Keyring
from edge_agent.updates.verifier import CommandVerifier
from tests.support.waiting import wait_until
from trainer.fleet import Fleet, generate_key
from trainer.fleet.handshake import Handshake


def new_key(path):
    """A key that knows its files: `path` and `pub`."""
    key = generate_key(path)
    key.path, key.pub = path, f"{path}.pub"
    return key


def model_id(path):
    with open_model(path) as model:
        return model.id


def edition(model, path, mark, **parts):
    """A copy of a model whose results have `mark` among their details, with these parts replaced."""
    with open_model(model) as file:
        labels = [Label(label.name, {"edition": mark}) for label in file.manifest.labels]
        parts = {name: file.read(name) for name in file.manifest.parts} | parts
        with path.open("wb") as target:
            write_model(target, msgspec.structs.replace(file.manifest, labels=labels), parts)
    return path


@pytest.fixture(autouse=True)
def _own_pins(tmp_path_factory, monkeypatch):
    """Each test's devices are new to the workstation."""
    folder = tmp_path_factory.mktemp("config")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))
    monkeypatch.setattr("platformdirs.user_config_path", lambda name: folder / name)


@pytest.fixture(scope="session")
def key(tmp_path_factory):
    return new_key(tmp_path_factory.mktemp("keys") / "fleet-key")


@pytest.fixture(scope="session")
def successor(model):
    """Another model that gives the same answers as `model`."""
    return edition(model, model.with_name("successor.falcn"), "second")


def offer_of(path):
    data = path.read_bytes()
    return Offer(model_id(path), FORMAT, len(data), hashlib.sha256(data).hexdigest())


def writes_of(model, data):
    return [Write(model, offset, data[offset : offset + 120_000]) for offset in range(0, len(data), 120_000)]


@contextmanager
def device(folder, broker, name="shop", source="mqtt:unused", **settings):
    """`broker` is a URL, or its settings."""
    broker = BrokerSettings(broker) if isinstance(broker, str) else broker
    settings = {"cameras": [CameraSettings(source)]} | settings
    agent = Agent(Config(device=name, state=str(folder / f"state-{name}"), broker=broker, **settings))
    thread = threading.Thread(target=agent.run)
    thread.start()
    try:
        wait_until(lambda: agent.link.uptime)
        yield agent
    finally:
        agent.stop()
        thread.join()


def connect(broker):
    return Fleet.connect(BrokerSettings(broker.url))


class Caller:
    """Sends single messages to a device through a `Subscriber`, and gives its replies."""

    def __init__(self, subscriber, key, name="shop"):
        self._subscriber, self._name = subscriber, name
        self.handshake = Handshake(name, key, None)

    def hello(self):
        self.send(self.handshake.hello)
        return self

    def sign(self, command):
        return self.handshake.request(command)

    def ask(self, command):
        return self.send(self.sign(command))

    def send(self, payload):
        """The reply or, if the message was not let in, the response that says why."""
        topic = f"falcn/{self._name}/reply/answer"
        earlier = len(self._subscriber.payloads(topic))
        self._subscriber.publish(f"falcn/{self._name}/command/request", payload)

        def answer():
            responses = (
                msgspec.msgpack.decode(data, type=Response) for data in self._subscriber.payloads(topic)[earlier:]
            )
            return next((response for response in responses if response.to == digest(payload)), None)

        return response if (response := wait_until(answer)).refusal else self.handshake.read(response)


def local_session(folder, key, execute, **options):
    """A workstation's end and a device's, with no broker between them."""
    verifier = CommandVerifier("shop", Keyring([key.public], folder), DeviceIdentity(folder), execute, **options)
    handshake = Handshake("shop", key, None)
    handshake.read(verifier.respond(handshake.hello))
    return handshake, verifier
