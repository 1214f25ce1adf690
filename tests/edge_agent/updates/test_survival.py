"""The real agent in a process of its own, through pushes, kills and bad models."""

import itertools
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import msgspec
import psutil
import pytest

from edge_agent.modelfile.archive import open_model
from edge_agent.protocol.commands import Install
from edge_agent.video.pipeline import Pipeline
from tests.support.agent import AgentProcess
from tests.support.cameras import WebCamera, jpeg
from tests.support.fleet import Caller, connect, device, edition, model_id, offer_of, writes_of
from tests.support.waiting import wait_until
from trainer.fleet import push

FALCN = Path(sys.executable).with_name("falcn")

MISBEHAVE = """
import os, sys
if "{where}" in sys.orig_argv:
    from edge_agent import Recognizer
    def misbehaving(recognize):
        def misbehave(self, *arguments, **options):
            if self.model_id == "{model}":
                {fault}
            return recognize(self, *arguments, **options)
        return misbehave
    Recognizer.recognize = misbehaving(Recognizer.recognize)
    Recognizer.recognize_view = misbehaving(Recognizer.recognize_view)
"""

DIE_AT_STEP = """
import os, pathlib, sys, threading
def count(event, arguments):
    if threading.current_thread().name != "commands":
        return
    writes = event == "open" and "+" in str(arguments[1]) and str(arguments[0]).endswith("download")
    if event in ("subprocess.Popen", "os.rename", "os.remove") or writes:
        steps.append(event)
        if len(steps) == step:
            os.kill(os.getpid(), 9)
steps, step = [], int(pathlib.Path(__file__).with_name("step").read_text())
sys.addaudithook(count)
"""


NO_THREAD = """
import threading
def start(thread, start=threading.Thread.start):
    if thread.name == "{name}":
        raise RuntimeError("can't start new thread")
    start(thread)
threading.Thread.start = start
"""


def with_hook(folder, code):
    """An environment in which Python runs `code` as it starts."""
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": os.pathsep.join(filter(None, (str(folder), os.environ.get("PYTHONPATH"))))}


def status_after_start(agent, subscriber):
    wait_until(lambda: subscriber.payloads("falcn/shop/availability")[-1:] == [b"offline"])
    earlier = len(subscriber.payloads("falcn/shop/status"))
    agent.start()
    return wait_until(lambda: subscriber.json("falcn/shop/status")[earlier:], explain=lambda: agent.log)[-1]


def test_a_push_during_a_live_stream_loses_no_event(tmp_path, broker, subscriber, model, successor, key, sights):
    first, second = sights.labels
    with (
        WebCamera(sights[first]) as camera,
        AgentProcess(tmp_path, model, broker.url, [{"source": f"{camera.url}/stream", "grace": 0.5}], trust=[key.pub]),
    ):
        wait_until(subscriber.events)
        command = [FALCN, "push", successor, "--broker", broker.url, "--device", "shop", "--key", key.path]
        pushed = subprocess.run(command, capture_output=True, text=True, check=True)
        assert pushed.stdout.splitlines()[1].split()[:4] == ["shop", "done", model_id(successor), "updated"]
        assert subscriber.story() == [("new", first)]
        camera.picture = sights.nothing
        wait_until(lambda: len(subscriber.story()) == 2)
        camera.picture = sights[second]
        wait_until(lambda: subscriber.story() == [("new", first), ("end", first), ("new", second)])
    events = subscriber.events()
    assert [event["seq"] for event in events] == list(range(events[0]["seq"], events[0]["seq"] + len(events)))
    assert (events[0]["model"], events[-1]["model"]) == (model_id(model), model_id(successor))
    assert events[-1]["details"] == {"edition": "second"}
    assert subscriber.latest("falcn/shop/status")["model"] == model_id(successor)


def test_a_kill_at_each_step_of_an_update_leaves_a_working_model(tmp_path, broker, subscriber, model, successor, key):
    """The steps are each write to the download, the self-test, and each renaming or removal of a file."""
    old, new, survivors = model_id(model), model_id(successor), []
    environment = with_hook(tmp_path, DIE_AT_STEP)
    (tmp_path / "step").write_text("1")
    with AgentProcess(tmp_path, model, broker.url, [{"source": "mqtt:unused"}], environment, trust=[key.pub]) as agent:
        wait_until(lambda: subscriber.payloads("falcn/shop/status"))
        for step in itertools.count(2):
            caller, earlier = Caller(subscriber, key).hello(), len(subscriber.payloads("falcn/shop/reply/answer"))
            commands = [offer_of(successor), *writes_of(new, successor.read_bytes()), Install(new)]
            for command in commands:
                subscriber.publish("falcn/shop/command/request", caller.sign(command))
            replies = earlier + len(commands)
            wait_until(
                lambda n=replies: agent.process.poll() or len(subscriber.payloads("falcn/shop/reply/answer")) == n
            )
            finished = agent.process.poll() is None
            agent.kill()
            (tmp_path / "step").write_text(str(step))
            survivors.append(status_after_start(agent, subscriber)["model"])
            if finished:
                break
            if survivors[-1] == new:  # it died just after the switch
                agent.kill()
                (tmp_path / "state/models/ledger.json").write_text('{"tagged": true}')
                status_after_start(agent, subscriber)
    assert survivors == sorted(survivors, key=[old, new].index)
    assert survivors.count(old) >= 7
    assert survivors.count(new) >= 2
    assert {path.name for path in (tmp_path / "state/models").iterdir()} == {
        f"{old}.falcn",
        f".{old}.local",
        f"{new}.falcn",
        f".{new}.pushed",
        "ledger.json",
    }


@pytest.mark.parametrize(
    ("where", "fault", "reason"),
    [
        ("run", "raise ValueError('bad shape')", "rolled back: it failed on a frame (ValueError: bad shape)"),
        (
            "edge_agent.updates.sandbox",
            "os.kill(os.getpid(), 11)",
            "crashed on its test pictures (Segmentation fault)",
        ),
    ],
)
def test_a_failing_model_costs_no_restart(
    tmp_path, broker, subscriber, model, successor, key, sights, where, fault, reason
):
    environment = with_hook(tmp_path, MISBEHAVE.format(where=where, model=model_id(successor), fault=fault))
    with WebCamera(sights["cat"]) as camera, connect(broker) as fleet:
        cameras = [{"source": f"{camera.url}/stream", "grace": 0.5}]
        with AgentProcess(tmp_path, model, broker.url, cameras, environment, trust=[key.pub]) as agent:
            wait_until(subscriber.events)
            [outcome] = push(fleet, successor, ["shop"], key, first=1, soak_seconds=2)
            assert (outcome.state, outcome.model) == ("failed", model_id(model))
            assert reason in outcome.note
            camera.picture = sights["coffee"]
            wait_until(lambda: subscriber.events()[-1]["label"] == "coffee")
            assert agent.process.poll() is None


def test_a_model_that_keeps_crashing_the_agent_is_rolled_back(
    tmp_path, broker, subscriber, model, successor, key, sights
):
    environment = with_hook(tmp_path, MISBEHAVE.format(where="run", model=model_id(successor), fault="os._exit(134)"))
    cameras = [{"source": "mqtt:pictures"}]
    with AgentProcess(tmp_path, model, broker.url, cameras, environment, trust=[key.pub]) as agent:
        wait_until(lambda: subscriber.payloads("falcn/shop/status"))
        with connect(broker) as fleet:
            assert push(fleet, successor, ["shop"], key, first=1, soak_seconds=0)[0].state == "done"
        models = []
        for _ in range(3):
            subscriber.publish("pictures", jpeg(sights["cat"]))
            assert agent.process.wait(30) == 134
            models.append((status := status_after_start(agent, subscriber))["model"])
        subscriber.publish("pictures", jpeg(sights["cat"]))
        assert wait_until(subscriber.events)[0]["label"] == "cat"
    assert models == [model_id(successor), model_id(successor), model_id(model)]
    assert status["updates"]["setback"] == {"model": model_id(successor), "reason": "the agent crashed 3 times with it"}


def test_a_watched_picture_that_found_no_model_is_taken_at_the_next_start(
    tmp_path, broker, subscriber, model, key, sights, monkeypatch
):
    (folder := tmp_path / "in").mkdir()
    settings = {"source": f"watch:{folder}", "trust": [key.pub]}
    with device(tmp_path, broker.url, **settings) as agent, connect(broker) as fleet, monkeypatch.context() as patch:
        assert push(fleet, model, ["shop"], key)[0].state == "done"
        patch.setattr(Pipeline, "process", Mock(side_effect=MemoryError))
        (folder / "cat.jpg").write_bytes(jpeg(sights["cat"]))
        wait_until(lambda: agent.models.recognizer is None)
    with device(tmp_path, broker.url, **settings):
        assert wait_until(subscriber.events)[0]["label"] == "cat"


@pytest.mark.parametrize("name", ["commands", "mqtt", "second", "read second"])
def test_a_thread_that_cannot_start_ends_the_agent_with_one_line(tmp_path, broker, model, name):
    cameras = [{"name": "first", "source": "mqtt:unused"}, {"name": "second", "source": "csi:0"}]
    environment = with_hook(tmp_path, NO_THREAD.format(name=name))
    with AgentProcess(tmp_path, model, broker.url, cameras, environment) as agent:
        assert agent.process.wait(30) == 1
    assert "Traceback" not in agent.log
    assert agent.log.splitlines()[-1].startswith("falcn-agent: a thread cannot be started")


def test_starts_that_are_short_of_memory_cost_no_model(tmp_path, broker, subscriber, model, successor, key):
    """The limit rises in steps, so that many an allocation gets its turn to fail."""
    with open_model(successor) as file:
        index = msgspec.msgpack.decode(file.read("index"))
    large = edition(
        model, tmp_path / "large.falcn", "large", index=msgspec.msgpack.encode(index | {"ballast": bytes(60 << 20)})
    )
    with AgentProcess(tmp_path, model, broker.url, [{"source": "mqtt:unused"}], trust=[key.pub]) as agent:
        wait_until(lambda: subscriber.payloads("falcn/shop/status"))
        with connect(broker) as fleet:
            assert [push(fleet, path, ["shop"], key)[0].state for path in (successor, large)] == ["done", "done"]
        used = psutil.Process(agent.process.pid).memory_info().data >> 20
        assert agent.stop() == 0
        for mebibytes in range(used - 160, used + 40, 20):
            earlier = len(subscriber.payloads("falcn/shop/status"))
            agent.start(["prlimit", f"--data={mebibytes << 20}"])
            wait_until(lambda n=earlier: agent.process.poll() is not None or subscriber.json("falcn/shop/status")[n:])
            agent.stop()
        assert "not enough memory to load it" in agent.log
        assert status_after_start(agent, subscriber)["model"] == model_id(large)
