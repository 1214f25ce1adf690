"""What a device says, over a real broker, to commands that it must not obey."""

import msgspec
import pytest

from edge_agent.modelfile.archive import open_model
from edge_agent.modelfile.manifest import FORMAT
from edge_agent.protocol.commands import MAX_MESSAGE_BYTES, Envelope, Hello, Install, Rollback, Write
from edge_agent.recognition.self_test import SelfTestCase
from edge_agent.updates.download import MAX_MODEL_BYTES
from tests.support.fleet import Caller, device, edition, model_id, new_key, offer_of, writes_of
from trainer.fleet.handshake import Handshake


@pytest.fixture
def shop(tmp_path, broker, model, key):
    with device(tmp_path, broker.url, model=str(model), trust=[key.pub]) as agent:
        yield agent


@pytest.fixture
def caller(shop, subscriber, key):
    return Caller(subscriber, key).hello()


def send_file(caller, offer, data):
    """The reply to `Install`."""
    for command in (offer, *writes_of(offer.model, data)):
        assert caller.ask(command).refusal is None
    return caller.ask(Install(offer.model))


def test_messages_that_no_trusted_key_has_signed(tmp_path, caller, model, successor, key):
    genuine = caller.sign(offer_of(successor))
    envelope = msgspec.msgpack.decode(genuine, type=Envelope)
    stranger = new_key(tmp_path / "stranger")
    foreign = msgspec.msgpack.decode(Handshake("shop", stranger, None).hello, type=Envelope)

    def altered(envelope, **fields):
        return msgspec.msgpack.encode(msgspec.structs.replace(envelope, **fields))

    for payload, reason in [
        (envelope.request, "not signed"),
        (b'{"command": "rollback"}', "not signed"),
        (b"", "not signed"),
        (genuine[:-10], "cut short"),
        (altered(envelope, signature=b""), "signature is wrong"),
        (altered(envelope, request=foreign.request), "signature is wrong"),
        (altered(foreign, key=key.public), "signature is wrong"),
        (altered(foreign), f"does not trust key {stranger.fingerprint}"),
        (altered(envelope, protocol=1), "speaks protocol 2, not 1"),
        (bytes(MAX_MESSAGE_BYTES + 1), "over 128 KiB"),
    ]:
        reply = caller.send(payload)
        assert reason in reply.refusal
        assert (reply.body, reply.ticket) == (b"", b"")
    assert caller.send(genuine).refusal is None


def test_a_device_that_trusts_no_key_takes_nothing(tmp_path, broker, subscriber, model, key):
    with device(tmp_path, broker.url, model=str(model)):
        assert "trusts no key" in Caller(subscriber, key).send(Handshake("shop", key, None).hello).refusal


def test_a_recorded_push_does_nothing_here_elsewhere_or_after_a_restart(
    tmp_path, broker, subscriber, model, successor, key
):
    settings = {"model": str(model), "trust": [key.pub]}

    def replay(name):
        refusals = {Caller(subscriber, key, name).send(payload).refusal for payload in recording[1:]}
        assert Caller(subscriber, key, name).hello().ask(Hello()).model == model_id(model)
        return refusals

    with device(tmp_path, broker.url, **settings), device(tmp_path, broker.url, "twin", **settings):
        caller = Caller(subscriber, key).hello()
        assert send_file(caller, offer_of(successor), successor.read_bytes()).model == model_id(successor)
        recording = subscriber.payloads("falcn/shop/command/#")
        assert caller.ask(Rollback(model_id(successor))).model == model_id(model)
        assert replay("shop") == {"the command is replayed or out of date"}
        assert replay("twin") == {"the command is meant for another device"}
    with device(tmp_path, broker.url, **settings):
        assert replay("shop") == {"the command is replayed or out of date"}


def test_files_that_are_cut_short_too_large_or_too_new(caller, model, successor):
    offer, data = offer_of(successor), successor.read_bytes()
    replace = msgspec.structs.replace
    replies = {
        "incomplete": send_file(caller, offer, data[:-5000]),
        "the limit is 2048": caller.ask(replace(offer, size=MAX_MODEL_BYTES + 1)),
        "upgrade": caller.ask(replace(offer, format=FORMAT + 1)),
        "larger than was announced": (caller.ask(offer), caller.ask(Write(offer.model, len(data) - 1, b"ab")))[1],
        "another push": caller.ask(Write("0" * 12, 0, b"a")),
    }
    assert "does not understand" in caller.ask(replace(offer, model="../../outbox")).refusal
    for reason, reply in replies.items():
        assert reason in reply.refusal
        assert reply.model == model_id(model)


def test_models_that_fail_their_check(tmp_path, caller, model):
    with open_model(model) as file:
        questions, routing = file.table("exam", list[SelfTestCase]), file.read("routing")
    muddled = [msgspec.structs.replace(q, jpeg=other.jpeg) for q, other in zip(questions, questions[::-1], strict=True)]
    wrong = edition(model, tmp_path / "wrong.falcn", "wrong", exam=msgspec.msgpack.encode(muddled))
    broken = edition(model, tmp_path / "broken.falcn", "broken", routing=routing[:-999])
    for path, reason in [(wrong, "test pictures wrongly"), (broken, "cannot load its graph")]:
        reply = send_file(caller, offer_of(path), path.read_bytes())
        assert reason in reply.refusal
        assert reply.model == model_id(model)
