"""The real agent, in its own process, against mosquitto."""

import json
import os
import resource
import signal
import socket
import subprocess
import urllib.request
from pathlib import Path

import cv2
import jsonschema
import numpy as np
import pytest

from tests.support.agent import FALCN_AGENT, AgentProcess
from tests.support.cameras import WebCamera, jpeg, rtsp_publisher, write_clip
from tests.support.servers import MediaMtx, Mosquitto
from tests.support.subscriber import Subscriber
from tests.support.things import room, with_toy
from tests.support.waiting import free_port, wait_until

SCHEMA = json.loads((Path(__file__).parents[3] / "docs/event.schema.json").read_text())


def health(subscriber):
    return {
        name: camera["health"] for name, camera in subscriber.latest("falcn/shop/status").get("cameras", {}).items()
    }


def run(*arguments):
    return subprocess.run([FALCN_AGENT, "run", *arguments], capture_output=True, text=True, timeout=120)


def test_a_video_gives_one_appearance_for_each_taught_thing(tmp_path, broker, subscriber, model, sights):
    first, second = sights.labels
    shots = [(sights.nothing, 1), (sights[first], 2), (sights.nothing, 0.6), (sights[first], 1), (sights.nothing, 3)]
    clip = write_clip(tmp_path / "clip.avi", [*shots, (sights[second], 2)])
    done = run("--model", model, "--camera", clip, "--broker", broker.url, "--device", "shop", "--state", tmp_path)
    assert done.returncode == 0, done.stderr
    wait_until(lambda: subscriber.payloads("falcn/shop/availability") == [b"online", b"offline"])
    assert subscriber.story() == [("new", first), ("end", first), ("new", second), ("end", second)]
    events = subscriber.json("falcn/shop/camera/match")
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    for event in events:
        jsonschema.validate(event, SCHEMA | {"additionalProperties": False})
    assert not subscriber.payloads("falcn/+/+/snapshot")
    with Subscriber(broker.port, "falcn/#") as late:
        late.publish("falcn/last", b"")
        wait_until(lambda: late.payloads("falcn/last"))
        kept = {message.topic.removeprefix("falcn/shop/") for message in late.messages if message.retain}
    assert kept == {"availability", "status", "camera/state", "reply/delivered"}


def test_a_folder_waits_for_the_broker_and_drops_nothing(tmp_path, model, sights):
    (tmp_path / "in").mkdir()
    for number in range(10):
        (tmp_path / f"in/{number}.jpg").write_bytes(jpeg(sights[sights.labels[0]] if number else sights.nothing))
    with Mosquitto(tmp_path, "persistence true") as broker, Subscriber(broker.port) as subscriber:
        broker.stop()
        with AgentProcess(tmp_path, model, broker.url, [{"source": "in"}], outbox={"limit": 4}) as agent:
            wait_until(lambda: "trying again" in agent.log)
            broker.start()
            assert agent.process.wait(60) == 0
        wait_until(lambda: len(subscriber.events()) == 18)
    assert [Path(event["image"]).stem for event in subscriber.events()[::2]] == list("123456789")


def test_a_killed_agent_ends_what_it_left_open(tmp_path, broker, subscriber, model, sights):
    label = sights.labels[0]
    with (
        WebCamera(sights[label]) as camera,
        AgentProcess(tmp_path, model, broker.url, [{"source": f"{camera.url}/stream"}]) as agent,
    ):
        wait_until(lambda: subscriber.latest("falcn/shop/camera/state").get("label") == label)
        agent.kill()
        wait_until(lambda: subscriber.payloads("falcn/shop/availability")[-1] == b"offline")
        camera.picture = sights.nothing
        agent.start()
        wait_until(lambda: subscriber.story() == [("new", label), ("end", label)])
        wait_until(lambda: subscriber.latest("falcn/shop/camera/state")["objects"] == [])
    assert len({(event["id"], event["epoch"]) for event in subscriber.events()}) == 1


def test_a_full_disk_does_not_stop_recognition(tmp_path, broker, subscriber, model, sights):
    with AgentProcess(tmp_path, model, broker.url, [{"source": "mqtt:esp"}]) as agent:
        wait_until(lambda: subscriber.payloads("falcn/shop/availability"))
        resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (0, 0))
        subscriber.publish("esp", jpeg(sights[sights.labels[0]]))
        wait_until(lambda: len(subscriber.events()) == 2)
        wait_until(lambda: subscriber.latest("falcn/shop/status")["outbox"]["error"])
        assert agent.stop() == 0


def test_a_full_outbox_reports_what_it_dropped(tmp_path, model, sights):
    (rules := tmp_path / "acl").write_text(
        "topic readwrite esp\ntopic readwrite falcn/+/+\ntopic readwrite falcn/+/+/state\n"
    )
    with (
        Mosquitto(tmp_path, f"acl_file {rules}") as broker,
        Subscriber(broker.port) as subscriber,
        AgentProcess(
            tmp_path,
            model,
            broker.url,
            [{"source": "mqtt:esp"}],
            outbox={"limit": 4},
            home_assistant={"enabled": False},
        ) as agent,
    ):
        wait_until(lambda: subscriber.payloads("falcn/shop/availability"))
        wait_until(lambda: subscriber.publish("esp", jpeg(sights["cat"])) or "dropping the oldest" in agent.log)
        agent.stop()
        rules.write_text("topic readwrite #\n")
        broker.process.send_signal(signal.SIGHUP)
        agent.start()
        wait_until(lambda: len(subscriber.events()) == 4)
        first = subscriber.events()[0]["seq"]
        assert subscriber.latest("falcn/shop/status")["outbox"]["dropped"] == first - 1 > 0


def test_a_watched_folder_waits_for_a_crowded_outbox(tmp_path, model, sights):
    (tmp_path / "in").mkdir()
    with Mosquitto(tmp_path, "persistence true") as broker, Subscriber(broker.port) as subscriber:
        broker.stop()
        for number in range(5):
            (tmp_path / f"in/{number}.jpg").write_bytes(jpeg(sights["cat"]))
        with AgentProcess(tmp_path, model, broker.url, [{"source": "watch:in"}], outbox={"limit": 4}):
            wait_until(lambda: list(tmp_path.glob("state/watch-*")))
            broker.start()
            wait_until(lambda: [event["seq"] for event in subscriber.events()] == list(range(1, 11)))


def test_every_picture_of_a_burst_is_recognised_or_counted(tmp_path, broker, subscriber, sights, key, model):
    with AgentProcess(tmp_path, model, broker.url, [{"source": "mqtt:esp"}]) as agent:
        wait_until(lambda: subscriber.payloads("falcn/shop/availability"))
        agent.process.send_signal(signal.SIGSTOP)
        for payload in [jpeg(sights["cat"])] * 300 + [b"no picture", jpeg(sights["coffee"])]:
            subscriber.client.publish("esp", payload, qos=1)
        agent.process.send_signal(signal.SIGCONT)
        wait_until(lambda: ("end", "coffee") in subscriber.story())
        assert agent.stop() == 0
    wait_until(lambda: subscriber.payloads("falcn/shop/availability")[-1] == b"offline")
    camera = subscriber.latest("falcn/shop/status")["cameras"]["camera"]
    assert (camera["frames"] + camera["skipped"], camera["skipped"] > 0) == (302, True)


@pytest.mark.parametrize(("name", "cause"), [("bad.jpg", "cannot be read"), ("clip.avi", "cut short")])
def test_an_only_source_that_is_damaged_ends_the_run_with_status_1(tmp_path, broker, model, sights, name, cause):
    clip = write_clip(tmp_path / "clip.avi", [(sights["cat"], 3)])
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    (tmp_path / "bad.jpg").write_bytes(b"junk")
    done = run("--model", model, "--camera", tmp_path / name, "--broker", broker.url, "--state", tmp_path / "state")
    assert (done.returncode, cause in done.stderr.splitlines()[-1]) == (1, True)


def test_absurd_nesting_in_a_configuration_is_one_clear_line(tmp_path):
    (tmp_path / "agent.toml").write_text("trust = " + "[" * 2000)
    done = run("--config", tmp_path / "agent.toml")
    assert (done.returncode, len(done.stderr.splitlines()), "not valid TOML" in done.stderr) == (1, 1, True)


@pytest.mark.parametrize("module", ["argparse", "msgspec", "numpy", "faiss", "cv2"])
def test_ctrl_c_during_start_up_prints_no_traceback(tmp_path, model, module):
    interrupt = f"lambda name, args: name == 'import' and args[0] == {module!r} and os.kill(os.getpid(), 2)"
    heed = "import os, signal, sys; signal.signal(2, signal.default_int_handler)"  # a background job ignores it
    (tmp_path / "sitecustomize.py").write_text(f"{heed}; sys.addaudithook({interrupt})")
    flags = ["--model", model, "--camera", "missing.mp4", "--broker", f"127.0.0.1:{free_port()}", "--state", tmp_path]
    for command in ([FALCN_AGENT, "run", *flags], [FALCN_AGENT.with_name("falcn"), "query", model, "missing.jpg"]):
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(tmp_path)})
        assert (done.returncode in (0, 130, -signal.SIGINT), done.stderr) == (True, "")


def test_one_camera_fails_and_recovers_while_another_goes_on(tmp_path, broker, subscriber, model, sights):
    first, second = sights.labels
    cv2.imwrite(str(tmp_path / "shelf.png"), sights[second])
    with MediaMtx(tmp_path) as server, WebCamera(sights[first], login=b"admin:s3cret") as web:
        cameras = [
            {"name": "till", "source": web.url.replace("//", "//admin:s3cret@") + "/stream", "snapshots": True},
            {"name": "aisle/3", "source": server.url, "timeout": 3},
        ]
        with AgentProcess(tmp_path, model, broker.url, cameras) as agent:
            wait_until(lambda: health(subscriber) == {"till": "ok", "aisle/3": "down"})
            wait_until(lambda: subscriber.story() == [("new", first)])
            with rtsp_publisher(server, tmp_path / "shelf.png"):
                wait_until(lambda: subscriber.latest("falcn/shop/aisle%2F3/match").get("label") == second)
            wait_until(lambda: subscriber.story() == [("new", first), ("new", second), ("end", second)])
            assert agent.stop() == 0
    wait_until(lambda: subscriber.story()[-1] == ("end", first))
    snapshot = subscriber.payloads("falcn/shop/till/snapshot")[0]
    assert cv2.imdecode(np.frombuffer(snapshot, np.uint8), cv2.IMREAD_COLOR).shape == sights[first].shape
    assert b"s3cret" not in agent.log.encode() + b"".join(subscriber.payloads("#"))


def test_systemd_and_prometheus_are_kept_informed(tmp_path, broker, model, sights):
    port, address = free_port(), f"falcn-test-{tmp_path.name}-{free_port()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, WebCamera(sights.nothing) as camera:
        systemd.bind(f"\0{address}")
        systemd.settimeout(30)
        cameras, environment = [{"name": 'a"b', "source": f"{camera.url}/stream"}], {"NOTIFY_SOCKET": f"@{address}"}
        with AgentProcess(tmp_path, model, broker.url, cameras, environment, metrics={"port": port}) as agent:
            for message in (b"READY=1", b"WATCHDOG=1"):
                wait_until(lambda message=message: systemd.recv(99) == message)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

            def metrics():
                with direct.open(f"http://127.0.0.1:{port}/metrics") as answer:
                    return set(answer.read().decode().splitlines())

            wait_until(lambda: {r'falcn_camera_up{camera="a\"b"} 1.0', "falcn_broker_connected 1.0"} <= metrics())
            agent.process.terminate()
            wait_until(lambda: systemd.recv(99) == b"STOPPING=1")
            assert agent.process.wait(30) == 0


def test_a_missing_file_ends_the_run_with_one_clear_line(tmp_path, broker, model):
    done = run("--model", model, "--camera", "missing.mp4", "--broker", broker.url, "--state", tmp_path)
    assert done.returncode == 1
    assert done.stderr.endswith("falcn-agent: camera `camera`: missing.mp4: no such file or folder\n")


def test_counts_are_published_and_a_lines_totals_survive_a_restart(tmp_path, broker, subscriber, toy_model):
    scene = room()[::2, ::2].copy()
    path = [(with_toy(scene, "ball", (x, 120), 60), 0.1) for x in range(50, 270, 8)]
    clip = write_clip(tmp_path / "clip.avi", [(scene, 1), *path, (scene, 2)], sigma=3)
    camera = {"source": str(clip), "zones": {"all": [0, 0, 1, 1]}, "lines": {"gate": [0.6, 0, 0.6, 1]}}
    for runs in (1, 2):
        with AgentProcess(tmp_path, toy_model, broker.url, [camera]):
            wait_until(lambda runs=runs: subscriber.payloads("falcn/shop/availability").count(b"offline") == runs)
        last = subscriber.latest("falcn/shop/camera/state")
        assert (last["counts"], last["zones"], last["lines"]) == (
            {},
            {"all": {}},
            {"gate": {"ball": {"in": runs, "out": 0}}},
        )
    states = [(state["counts"], state["zones"]) for state in subscriber.json("falcn/shop/camera/state")]
    assert ({"ball": 1}, {"all": {"ball": 1}}) in states
