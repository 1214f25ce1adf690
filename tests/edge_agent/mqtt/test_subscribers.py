"""`falcn watch`, and the subscribers and messages that docs/mqtt.md shows."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import jsonschema
import msgspec
import pytest
from msgspec.structs import replace

from edge_agent.protocol.events import Event, State
from edge_agent.protocol.status import Status
from tests.support.events import event
from tests.support.servers import Mosquitto
from tests.support.subscriber import Subscriber
from tests.support.waiting import program, wait_until

DOCS = Path(__file__).parents[3] / "docs"
EVENTS = [
    replace(event(kind), epoch="e", seq=seq, label=label)
    for seq, kind, label in [(1, "new", "tea"), (1, "new", "tea"), (2, "end", "tea"), (5, "new", "jam\x1b[2J")]
]


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / "mqtt.md").read_text(), re.DOTALL)


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path, "log_type subscribe") as running:
        yield running


@contextmanager
def listening(broker, command):
    """Runs a subscriber, and sends it `EVENTS`: one is a repeat, and two are missing."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: "/match" in broker.log.read_text())
            with Subscriber(broker.port) as sender:
                for message in EVENTS:
                    sender.publish("falcn/shop/camera/match", msgspec.json.encode(message))
            yield process
        finally:
            process.kill()


def test_watch_prints_each_event_once_as_a_safe_line(broker):
    command = [Path(sys.executable).with_name("falcn"), "watch", "--broker", broker.url, "--count", "3"]
    with listening(broker, command) as process:
        told, noted = process.communicate(timeout=60)
    assert process.returncode == 0
    assert [line.split()[1:5] for line in told.splitlines()] == [
        ["shop/camera", "new", "tea", "0.90"],
        ["shop/camera", "end", "tea", "0.90"],
        ["shop/camera", "new", r"jam\x1b[2J", "0.90"],
    ]
    assert "2 events were missed" in noted


def test_the_python_example_drops_repeats_and_sees_gaps(broker):
    code = examples("python")[0].replace('"localhost", 1883', f'"127.0.0.1", {broker.port}')
    with listening(broker, [sys.executable, "-uc", code]) as process:
        lines = [process.stdout.readline() for _ in range(3)]
    assert lines == ["camera sees tea\n", "missed 2 events\n", "camera sees jam\x1b[2J\n"]


def test_the_shell_example_prints_events(broker):
    name, *flags = shlex.split(examples("sh")[0].replace("localhost -p 1883", f"127.0.0.1 -p {broker.port}"))
    with listening(broker, [program(name), *flags, "-C", "1"]) as process:
        assert json.loads(process.communicate(timeout=60)[0])["label"] == "tea"


def test_the_example_messages_have_the_real_fields():
    for text, kind in zip(examples("json"), (Event, State, Status), strict=True):
        assert json.loads(msgspec.json.encode(msgspec.json.decode(text, type=kind))) == json.loads(text)
    jsonschema.validate(json.loads(examples("json")[0]), json.loads((DOCS / "event.schema.json").read_text()))
