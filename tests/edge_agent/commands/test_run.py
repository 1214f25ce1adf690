"""The real agent, in its own process, against mosquitto."""

import json
import resource
import socket
import subprocess
import urllib.request
from pathlib import Path

import cv2
import jsonschema
import numpy as np

from tests.support.agent import FALCN_AGENT, AgentProcess
from tests.support.cameras import WebCamera, jpeg, rtsp_publisher, write_clip
from tests.support.servers import MediaMtx, Mosquitto
from tests.support.subscriber import Subscriber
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
    assert kept == {"availability", "status", "camera/state"}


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
    (tmp_path / "in").mkdir()
    with Mosquitto(tmp_path, "persistence true") as broker, Subscriber(broker.port) as subscriber:
        broker.stop()
        for number in range(3):
            (tmp_path / f"in/{number}.jpg").write_bytes(jpeg(sights[sights.labels[0]]))
        with AgentProcess(tmp_path, model, broker.url, [{"source": "watch:in"}], outbox={"limit": 4}) as agent:
            wait_until(lambda: "dropping the oldest" in agent.log)
            broker.start()
            wait_until(lambda: [event["seq"] for event in subscriber.events()] == [3, 4, 5, 6])
            wait_until(lambda: subscriber.latest("falcn/shop/status")["outbox"]["dropped"] == 2)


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
