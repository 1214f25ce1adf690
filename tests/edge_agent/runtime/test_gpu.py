"""The choice of provider. No GPU takes part: a stand-in for the session plays TensorRT and CUDA on the processor."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from edge_agent.runtime import load_graph
from edge_agent.runtime.gpu import Gpu
from edge_agent.runtime.onnx import ONNXRUNTIME

TENSORRT, CUDA, CPU = (f"{name}ExecutionProvider" for name in ("Tensorrt", "CUDA", "CPU"))
NETWORK = onnx.parser.parse_model(
    '<ir_version: 8, opset_import: ["": 17]> g (uint8[1,4,4,3] picture) => (float[1,4,4,3] y) {y = Cast<to=1>(picture)}'
).SerializeToString()


def accelerator(engines):
    return Gpu(engines).accelerate(load_graph(NETWORK), NETWORK, 4, 1).accelerator


@pytest.fixture
def faults(monkeypatch):
    """How each provider misbehaves."""
    faults = {}

    class Session:
        def __init__(self, graph, options, providers):
            self._real = real(graph, options, providers=[CPU])
            self._name, settings = next(p for p in providers if faults.get(p[0]) != "does not start")
            if self._name == TENSORRT:
                engine = Path(settings["trt_engine_cache_path"]) / "engine"
                if not engine.exists():
                    engine.parent.mkdir(exist_ok=True)
                    engine.write_text("sound")
                if engine.read_text() != "sound":
                    raise RuntimeError("cannot deserialize the engine")

        def disable_fallback(self):
            pass

        def get_outputs(self):
            return self._real.get_outputs()

        def get_providers(self):
            return [self._name]

        def run(self, names, inputs):
            return [self._real.run(names, inputs)[0] * {"wrong": 0.9, "nan": np.nan}.get(faults.get(self._name), 1)]

    onnxruntime = ONNXRUNTIME.library()
    real = onnxruntime.InferenceSession
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [TENSORRT, CUDA, CPU])
    return faults


def test_the_plain_runtime_stays_on_the_processor(tmp_path):
    assert accelerator(tmp_path / "engines") == "cpu"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("broken", "expected"),
    [
        ({}, "tensorrt"),
        ({TENSORRT: "does not start"}, "cuda"),
        ({TENSORRT: "nan"}, "cuda"),
        ({TENSORRT: "wrong", CUDA: "wrong"}, "cpu"),
    ],
)
def test_the_fastest_provider_that_agrees_with_the_processor_is_used(tmp_path, faults, broken, expected):
    faults |= broken
    assert accelerator(tmp_path) == expected


def test_a_damaged_engine_is_built_again(tmp_path, faults):
    accelerator(tmp_path)
    [engine] = tmp_path.glob("*/engine")
    engine.write_text("from another JetPack")
    assert accelerator(tmp_path) == "tensorrt"
    assert engine.read_text() == "sound"
