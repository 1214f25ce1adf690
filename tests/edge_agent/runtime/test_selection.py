import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from edge_agent import ModelError, Recognizer
from edge_agent.runtime import load_graph, selection
from edge_agent.runtime.selection import RUNTIME_VARIABLE, choose_runtime
from tests.support.fleet import connect, device, model_id
from tests.support.waiting import wait_until
from trainer.fleet import push
from trainer.gallery import samples

FRAMES = [samples.photograph(thing) for thing in samples.TAUGHT | samples.UNTAUGHT]


@pytest.fixture
def having(monkeypatch):
    monkeypatch.delenv(RUNTIME_VARIABLE, raising=False)
    return lambda *names: monkeypatch.setattr(selection, "find_spec", lambda package: package in names)


@pytest.mark.parametrize(
    ("packages", "formats", "expected"),
    [
        (["onnxruntime", "ai_edge_litert"], ["onnx", "tflite"], "onnxruntime"),
        (["onnxruntime", "tflite_runtime"], ["tflite"], "tflite-runtime"),
        (["ai_edge_litert", "tflite_runtime"], ["onnx", "tflite"], "ai-edge-litert"),
    ],
)
def test_the_first_runtime_that_fits_is_taken(having, packages, formats, expected):
    having(*packages)
    assert choose_runtime(formats).name == expected


@pytest.mark.parametrize(
    ("packages", "formats", "cause"),
    [
        ([], ["onnx"], "no runtime is installed: install onnxruntime"),
        (["tflite_runtime"], ["onnx"], "needs onnxruntime, not tflite-runtime.*falcn convert"),
        (["onnxruntime"], ["tflite"], "needs ai-edge-litert or tflite-runtime, not onnxruntime.*--runtime both"),
    ],
)
def test_a_missing_runtime_is_named(having, packages, formats, cause):
    having(*packages)
    with pytest.raises(ModelError, match=cause):
        choose_runtime(formats)


def test_a_slip_in_the_variable_is_named(monkeypatch, dual_model):
    monkeypatch.setenv(RUNTIME_VARIABLE, "litert")
    with pytest.raises(ModelError, match=r"FALCN_RUNTIME is 'litert'.*ai-edge-litert"):
        Recognizer.load(dual_model)


def test_both_formats_give_one_answer_from_many_threads(dual_model, lite_model):
    expected = list(map(Recognizer.load(dual_model).recognize, FRAMES)) * 20
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(Recognizer.load(lite_model).recognize, FRAMES * 20))
    assert [result.label for result in found] == [result.label for result in expected]
    assert [result.score for result in found] == pytest.approx([result.score for result in expected], abs=0.002)


def test_a_broken_tflite_graph_is_a_model_error():
    with pytest.raises(ModelError, match="cannot load its graph"):
        load_graph(b"\x20\0\0\0TFL3" + b"\xff" * 99)


def test_the_agent_does_without_onnxruntime(dual_model, gallery, broker, subscriber, tmp_path):
    program = "import sys; sys.modules['onnxruntime'] = None; from edge_agent.commands import main; sys.exit(main())"
    flags = ["--model", dual_model, "--camera", gallery / "cat", "--broker", broker.url, "--state", tmp_path / "state"]
    subprocess.run([sys.executable, "-c", program, "run", "--device", "shop", *flags], check=True, timeout=120)
    versions = wait_until(lambda: subscriber.latest("falcn/shop/status"))["versions"]
    assert "ai-edge-litert" in versions
    assert "onnxruntime" not in versions
    assert wait_until(lambda: subscriber.latest("falcn/shop/camera/match"))["label"] == "cat"


def test_a_push_is_refused_unless_the_devices_runtime_runs_it(
    tmp_path, broker, key, model, dual_model, lite_model, monkeypatch
):
    monkeypatch.setenv(RUNTIME_VARIABLE, "ai-edge-litert")
    with device(tmp_path, broker.url, model=str(dual_model), trust=[key.pub]) as agent, connect(broker) as fleet:
        [refused] = push(fleet, model, ["shop"], key)
        assert "it needs onnxruntime" in refused.note
        assert agent.models.model_id == model_id(dual_model)
        [taken] = push(fleet, lite_model, ["shop"], key)
        assert (taken.state, agent.models.model_id) == ("done", model_id(lite_model))
