"""What users stored with each release opens whole. The folders come from record.py, and are never made again."""

import shutil
from pathlib import Path

import cv2
import pytest

from edge_agent import Recognizer
from edge_agent.modelfile.archive import open_model
from edge_agent.protocol.signing import fingerprint, read_public_key
from edge_agent.recognition.self_test import run_self_test
from edge_agent.runtime.selection import RUNTIME_VARIABLE
from tests.support.fleet import device
from tests.support.models import CLASSIC
from tests.support.waiting import wait_until
from trainer.gallery import samples
from trainer.teaching.enrolling import enroll
from trainer.training import train


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.*.*/")), ids=lambda folder: folder.name)
def kept(request, tmp_path):
    return Path(shutil.copytree(request.param, tmp_path / "kept"))


@pytest.mark.parametrize("runtime", ["onnxruntime", "ai-edge-litert"])
def test_a_model_gives_the_answers_that_it_gave(kept, runtime, monkeypatch):
    monkeypatch.setenv(RUNTIME_VARIABLE, runtime)
    with open_model(kept / "model.falcn") as model:
        run_self_test(model)
    assert Recognizer.load(kept / "model.falcn").recognize(samples.photograph("coffee")).label == "coffee"


def test_a_model_can_be_described_and_taught(kept, falcn):
    assert "cat (3); coffee (3)" in falcn("info", kept / "model.falcn")[1]
    cv2.imwrite(str(kept / "rocket.jpg"), rocket := samples.photograph("rocket"))
    enroll(kept / "model.falcn", "rocket", [kept / "rocket.jpg"])
    assert Recognizer.load(kept / "model.falcn").recognize(rocket).label == "rocket"


def test_a_device_goes_on_with_its_events_its_model_and_its_key(kept, broker, subscriber):
    (kept / "state").rename(kept / "state-shop")
    with device(kept, broker.url, trust=[str(kept / "first.pub")]) as agent:
        wait_until(lambda: len(subscriber.events()) == 2)
        assert subscriber.story() == [("new", "cat"), ("end", "cat")]
        assert subscriber.events()[0]["model"] == agent.models.model_id
        assert agent.models.recognizer.recognize(samples.photograph("cat")).label == "cat"
        assert agent.status.updates.keys == [fingerprint(read_public_key(kept / "second.pub"))]
    with open_model(agent.models.file_in_use()) as model:
        run_self_test(model)


def test_a_gallery_keeps_its_judgements(kept):
    assert train(kept / "gallery", kept / "again.falcn", CLASSIC).judgements == 3
