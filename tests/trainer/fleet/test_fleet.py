"""The workstation's commands, against real agents and a real broker."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from edge_agent.pictures.files import read_picture
from edge_agent.updates.identity import DeviceIdentity
from edge_agent.updates.keyring import Keyring
from edge_agent.updates.manager import ModelManager
from edge_agent.updates.verifier import CommandVerifier
from tests.support.cameras import jpeg
from tests.support.fleet import connect, device, edition, model_id, new_key
from tests.support.servers import Mosquitto
from tests.support.waiting import free_port, wait_until
from trainer.commands import main
from trainer.fleet import collect, history, operations, pin, push, pushing, roll_back, rotate, session
from trainer.gallery import samples
from trainer.gallery.folder import read_gallery

WEIGHTS = random.Random(0).randbytes(3_000_000)


@pytest.fixture(autouse=True)
def _little_patience(monkeypatch):
    monkeypatch.setattr(operations, "_FIRST_WAIT_SECONDS", 0.0)
    monkeypatch.setattr(pushing, "_SETTLE_SECONDS", 0.0)


@pytest.fixture
def large(tmp_path, model):
    return edition(model, tmp_path / "large.falcn", "large", ballast=WEIGHTS)


def summary(outcomes):
    return [(outcome.device, outcome.state, outcome.model) for outcome in outcomes]


def test_a_first_model_a_small_change_and_a_rollback_on_a_broker_with_small_packets(tmp_path, model, large, key):
    changed = edition(model, tmp_path / "changed.falcn", "a little longer", ballast=WEIGHTS)
    with (
        Mosquitto(tmp_path, "max_packet_size 131072") as broker,
        device(tmp_path, broker.url, "aisle/3 #é", trust=[key.pub]) as agent,
        connect(broker) as fleet,
    ):
        [name] = names = [listed.name for listed in fleet.devices]
        assert (name, fleet.device(name).status.model) == ("aisle/3 #é", None)
        outcomes = [push(fleet, path, names, key)[0] for path in (large, changed, changed)]
        assert [outcome.note for outcome in outcomes] == ["updated", "updated", "runs it already"]
        assert outcomes[0].bytes_sent > len(WEIGHTS) > 20 * outcomes[1].bytes_sent
        assert summary(roll_back(fleet, names, key)) == [(name, "done", model_id(large))]
        assert agent.models.model_id == model_id(large)


def test_a_push_goes_on_where_the_broker_died(tmp_path, broker, large, key, monkeypatch):
    writes, send = [], pushing.Write

    def write(*fields):
        writes.append(fields[1])
        if len(writes) == 60:
            broker.kill()
            broker.start()
        return send(*fields)

    monkeypatch.setattr(pushing, "Write", write)
    with device(tmp_path, broker.url, trust=[key.pub]), connect(broker) as fleet:
        assert summary(push(fleet, large, ["shop"], key)) == [("shop", "done", model_id(large))]
    assert len(writes) > 60
    assert len(writes) - len(set(writes)) <= 5


def test_offline_devices_are_pending_or_awaited(tmp_path, broker, model, successor, key, capsys):
    settings = {"model": str(model), "trust": [key.pub]}
    with device(tmp_path, broker.url, "away", **settings):
        pass
    flags = ["--broker", broker.url, "--key", str(key.path)]
    assert main(["push", str(successor), "--device", "away", "--device", "typo", *flags]) == 3
    table, complaint = capsys.readouterr()
    assert [line.split(maxsplit=3) for line in table.splitlines()[1:]] == [
        ["away", "pending", model_id(model), "offline"],
        ["typo", "pending", "-", "the broker has not heard of this device"],
    ]
    assert complaint.splitlines()[-1] == "falcn: away: offline (1 more not done)"
    steps = set()
    with connect(broker) as fleet, ThreadPoolExecutor() as pool:
        job = pool.submit(push, fleet, successor, ["away"], key, stay=True, progress=lambda step, *_: steps.add(step))
        wait_until(lambda: "Waiting for offline devices" in steps)
        with device(tmp_path, broker.url, "away", **settings):
            assert summary(job.result(60)) == [("away", "done", model_id(successor))]


def test_a_push_stops_if_the_first_devices_fail(tmp_path, broker, model, successor, key, capsys):
    other = new_key(tmp_path / "other")
    with (
        device(tmp_path, broker.url, "a", model=str(model), trust=[other.pub]),
        device(tmp_path, broker.url, "b", model=str(model), trust=[key.pub]),
    ):
        flags = ["--broker", broker.url, "--key", str(key.path), "--first", "1", "--soak", "0", "--json"]
        assert main(["push", str(successor), "--all", *flags]) == 1
        a, b = map(json.loads, capsys.readouterr().out.splitlines())
        assert (a["state"], a["note"]) == ("failed", f"it does not trust key {key.fingerprint}")
        assert (b["state"], b["model"]) == ("skipped", model_id(model))


def test_running_a_push_again_does_not_skip_the_trial(tmp_path, broker, model, successor, key, monkeypatch):
    settings = {"model": str(model), "trust": [key.pub]}
    with (
        device(tmp_path, broker.url, "a", **settings),
        device(tmp_path, broker.url, "b", **settings),
        connect(broker) as fleet,
    ):
        monkeypatch.setattr(ModelManager, "crashes", 1)
        for _ in range(2):
            a, b = push(fleet, successor, ["a", "b"], key, first=1, soak_seconds=0)
            assert ("has crashed" in a.note, b.state, b.model) == (True, "skipped", model_id(model))


def test_a_trial_needs_a_working_camera(tmp_path, broker, model, successor, key):
    settings, unplugged = {"model": str(model), "trust": [key.pub]}, f"http://127.0.0.1:{free_port()}/snapshot.jpg"
    with (
        device(tmp_path, broker.url, "a", unplugged, **settings),
        device(tmp_path, broker.url, "b", unplugged, **settings),
        device(tmp_path, broker.url, "c", **settings),
        connect(broker) as fleet,
    ):
        a, b = push(fleet, successor, ["a", "b"], key, first=1, soak_seconds=0)
        assert (a.state, "none of its cameras works" in a.note, b.state) == ("failed", True, "skipped")
        wait_until(lambda: [fleet.device(name).health for name in "bc"] == [{"down"}, {"ok"}])
        assert [o.state for o in push(fleet, successor, ["b", "c"], key, first=1, soak_seconds=0)] == ["done", "done"]


@pytest.mark.parametrize("command", ["rollback", "push"])
def test_a_device_can_be_kept_on_the_model_that_stands_in(tmp_path, broker, model, successor, key, command, capsys):
    latest, settings = edition(model, tmp_path / "latest", "latest"), {"model": str(model), "trust": [key.pub]}
    with device(tmp_path, broker.url, **settings), connect(broker) as fleet:
        assert [push(fleet, path, ["shop"], key)[0].state for path in (successor, latest)] == ["done", "done"]
    stored = tmp_path / f"state-shop/models/{model_id(latest)}.falcn"
    stored.write_bytes(b"rot")
    with device(tmp_path, broker.url, **settings) as agent, connect(broker) as fleet:
        wait_until(lambda: (status := fleet.device("shop").status) and status.updates.setback)
        assert main(["devices", "--broker", broker.url]) == 0
        assert f"passed over {model_id(latest)}" in capsys.readouterr().out
        shutil.copy(latest, stored)
        outcomes = push(fleet, successor, ["shop"], key) if command == "push" else roll_back(fleet, ["shop"], key)
        assert (summary(outcomes), agent.models.setback) == ([("shop", "done", model_id(successor))], None)
        assert outcomes[0].note == ("updated" if command == "push" else f"rolled back from {model_id(latest)}")
        agent.models.roll_back(model_id(latest))  # as after a break
    with device(tmp_path, broker.url, **settings) as agent:
        assert agent.models.model_id == model_id(successor)


def test_rotation_retires_the_old_key_for_good_and_can_be_repeated(tmp_path, broker, key):
    new = new_key(tmp_path / "new")
    for _ in range(2):
        with device(tmp_path, broker.url, trust=[key.pub]), connect(broker) as fleet:
            assert rotate(fleet, ["shop"], key, new)[0].state == "done"
            assert "does not trust" in roll_back(fleet, ["shop"], key)[0].note
            wait_until(lambda: fleet.device("shop").status.updates.keys == [new.fingerprint])


def test_a_rotation_that_cannot_verify_the_device_fails(tmp_path, broker, key, monkeypatch):
    monkeypatch.setattr(session, "_GENUINE_SECONDS", 0.0)
    new = new_key(tmp_path / "new")
    with device(tmp_path, broker.url, trust=[key.pub, new.pub]) as agent, connect(broker) as fleet:
        pin(key, "shop", "0" * 32)
        pin(new, "shop", agent.status.updates.device_key)
        [outcome] = rotate(fleet, ["shop"], key, new)
    assert (outcome.state, "is pinned" in outcome.note) == ("failed", True)


def test_a_stranger_cannot_say_that_the_old_key_is_retired(tmp_path, broker, key):
    """The first answer comes under another device key, and the later ones are genuine."""
    new = new_key(tmp_path / "new")
    stranger = CommandVerifier("shop", Keyring([new.public], tmp_path), DeviceIdentity(tmp_path), print)
    with device(tmp_path, broker.url, trust=[key.pub, new.pub]) as agent, connect(broker) as fleet:
        genuine = agent._commands._verifier
        verifiers = iter([stranger])
        agent._commands._verifier = SimpleNamespace(respond=lambda payload: next(verifiers, genuine).respond(payload))
        [outcome] = rotate(fleet, ["shop"], key, new)
    assert (outcome.state, "in its place" in outcome.note) == ("failed", True)


def test_the_list_of_devices_shows_what_others_publish_as_text(tmp_path, broker, subscriber, model, key, capsys):
    subscriber.publish("falcn/%1B[31m/availability", "offline", retain=True)
    subscriber.publish("falcn/%1B[31m/status", "[", retain=True)
    with device(tmp_path, broker.url, model=str(model), trust=[key.pub]):
        assert main(["devices", "--broker", broker.url]) == 0
    odd, shop = (line.split() for line in capsys.readouterr().out.splitlines()[1:])
    assert odd[:3] == ["\\x1b[31m", "offline", "-"]
    assert shop[:5] == ["shop", "online", model_id(model), "cpu", key.fingerprint]


def test_collected_pictures_wait_in_the_inbox(tmp_path, broker, subscriber, gallery, model, key, sights):
    folder, settings = shutil.copytree(gallery, tmp_path / "gallery"), {"model": str(model), "trust": [key.pub]}
    with (
        device(tmp_path, broker.url, "../shop", "mqtt:pictures", keep_pictures=5, **settings),
        connect(broker) as fleet,
    ):
        for picture in (samples.photograph("the moon"), sights["cat"]):
            subscriber.publish("pictures", jpeg(picture))
        wait_until(lambda: len(history(fleet, ["../shop"], key)[0].appearances) == 2)
        assert collect(fleet, folder, ["../shop"], key)[0].note == "1 fresh, 1 unknown, 1 named"
        assert collect(fleet, folder, ["../shop"], key, fresh=False)[0].note == "no pictures"
    fresh, _, unknown = sorted(folder.glob(".falcn/inbox/*.jpg"))
    assert read_picture(fresh).shape == sights["cat"].shape
    assert json.loads(unknown.with_suffix(".json").read_text())["device"] == "../shop"
    assert len(read_gallery(folder).photos) == len(read_gallery(gallery).photos)


def test_a_displaced_model_shows_among_the_devices_and_rollback_reaches_it(
    tmp_path, broker, model, successor, key, falcn
):
    settings = {"model": str(shutil.copy(model, tmp_path / "shop.falcn")), "trust": [key.pub]}
    with device(tmp_path, broker.url, **settings), connect(broker) as fleet:
        push(fleet, successor, ["shop"], key)
    edition(model, tmp_path / "shop.falcn", "copied by hand")
    with device(tmp_path, broker.url, **settings), connect(broker) as fleet:
        assert fleet.device("shop").status.updates.displaced == model_id(successor)
        assert f"displaced pushed model {model_id(successor)}" in falcn("devices", "--broker", broker.url)[1]
        assert summary(roll_back(fleet, ["shop"], key)) == [("shop", "done", model_id(successor))]
