"""What someone who reads or writes the broker can and cannot do to the workstation."""

import json
import shutil

import msgspec
import pytest

from edge_agent.protocol.commands import Reply, Response, digest
from edge_agent.updates.identity import DeviceIdentity
from edge_agent.updates.keyring import Keyring
from edge_agent.updates.verifier import CommandVerifier
from tests.support.cameras import jpeg
from tests.support.fleet import connect, device, model_id, new_key
from tests.support.subscriber import Subscriber
from tests.support.waiting import wait_until
from trainer.fleet import collect, push, pushing, rotate, session


@pytest.fixture(autouse=True)
def _little_patience(monkeypatch):
    monkeypatch.setattr(pushing, "_SETTLE_SECONDS", 0.0)


def stand_in(broker, respond):
    """A client that answers the requests to `shop`, in a `with` block."""
    other = Subscriber(broker.port, "falcn/shop/command/request")
    other.client.on_message = lambda client, _, message: client.publish(
        "falcn/shop/reply/answer", msgspec.msgpack.encode(respond(message.payload))
    )
    return other


def test_a_reader_sees_nothing_of_a_model_or_a_picture(tmp_path, broker, subscriber, model, key, sights):
    with device(tmp_path, broker.url, "shop", "mqtt:pictures", trust=[key.pub]), connect(broker) as fleet:
        assert push(fleet, model, ["shop"], key)[0].state == "done"
        subscriber.publish("pictures", jpeg(sights["cat"]))
        wait_until(subscriber.events)
        assert collect(fleet, tmp_path, ["shop"], key)[0].note == "1 fresh"
    wait_until(lambda: subscriber.payloads("falcn/shop/availability")[-1] == b"offline")
    overheard, [picture] = b"".join(subscriber.payloads("falcn/#")), tmp_path.glob(".falcn/inbox/*.jpg")
    for secret in (model.read_bytes(), picture.read_bytes()):
        assert len(overheard) > len(secret)
        assert not any(secret[at : at + 24] in overheard for at in range(0, len(secret) - 24, 1000))


@pytest.mark.parametrize("kind", ["unsigned", "another key"])
def test_a_forged_reply_is_no_success_and_does_not_spoil_a_real_one(
    tmp_path, broker, subscriber, model, successor, key, kind, monkeypatch
):
    claim = Reply(model=model_id(successor), camera_works=True)
    verifier = CommandVerifier("shop", Keyring([key.public], tmp_path), DeviceIdentity(tmp_path), lambda *_: claim)

    def unsigned(payload):
        return {"to": digest(payload), "ticket": b"1", "model": claim.model, "body": msgspec.msgpack.encode(claim)}

    with connect(broker) as fleet:
        with device(tmp_path, broker.url, trust=[key.pub]) as agent:
            [first] = push(fleet, model, ["shop"], key)
            assert first.new_key == agent.status.updates.device_key
            with stand_in(broker, unsigned if kind == "unsigned" else verifier.respond):
                [real] = push(fleet, successor, ["shop"], key)
            assert (real.note, real.new_key, agent.models.model_id) == ("updated", None, model_id(successor))
        wait_until(lambda: not fleet.reaches("shop"))
        subscriber.publish("falcn/shop/availability", "online", retain=True)
        wait_until(lambda: fleet.reaches("shop"))
        monkeypatch.setattr(session, "_GENUINE_SECONDS", 0.1)
        with stand_in(broker, unsigned if kind == "unsigned" else verifier.respond):
            [forged] = push(fleet, successor, ["shop"], key)
    assert (forged.state, forged.bytes_sent < 1000) == ("failed", True)


def test_a_device_with_a_new_card_is_refused_until_its_key_is_pinned(tmp_path, broker, model, key, falcn, monkeypatch):
    monkeypatch.setattr(session, "_GENUINE_SECONDS", 0.1)
    new = new_key(tmp_path / "new")
    with device(tmp_path, broker.url, trust=[key.pub]), connect(broker) as fleet:
        assert rotate(fleet, ["shop"], key, new)[0].state == "done"
    shutil.rmtree(tmp_path / "state-shop")
    command = ["push", model, "--broker", broker.url, "--device", "shop", "--key", new.path, "--json"]
    with device(tmp_path, broker.url, trust=[new.pub]) as agent:
        status, output, _ = falcn(*command)
        assert (status, "falcn pin" in json.loads(output)["note"], agent.models.model_id) == (1, True, None)
        assert "32 hexadecimal digits" in falcn("pin", "shop", "1234", "--key", new.path)[2]
        assert falcn("pin", "shop", agent.status.updates.device_key, "--key", new.path)[0] == 0
        assert falcn(*command)[0] == 0


def test_a_device_of_the_first_release_is_told_to_upgrade(broker, subscriber, model, key, monkeypatch):
    monkeypatch.setattr(session, "_GENUINE_SECONDS", 0.1)
    subscriber.publish("falcn/shop/availability", "online", retain=True)
    refusal = "it speaks protocol 1, not 2: use one release of falcn"
    with stand_in(broker, lambda payload: Response(digest(payload), refusal)), connect(broker) as fleet:
        assert "upgrade its agent" in push(fleet, model, ["shop"], key)[0].note
