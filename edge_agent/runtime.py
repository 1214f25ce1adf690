"""Running a model's graphs: on the processor, and its networks on an NVIDIA GPU once `use_gpu` has found one."""

import hashlib
import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_agent.errors import ModelError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # on by default, and read only at import

import onnxruntime as onnxruntime  # others take it from here, so that it is never imported sooner

log = logging.getLogger(__name__)

Vectors: TypeAlias = NDArray[np.float32]
"""One vector, or one in each row."""
Provider: TypeAlias = tuple[str, dict[str, str]]

_CPU: Provider = ("CPUExecutionProvider", {})
_CUDA: Provider = ("CUDAExecutionProvider", {})
_TENSORRT = "TensorrtExecutionProvider"
_TOLERANCE = 0.02
"""How far a GPU's features may lie from the processor's, as a share of their length."""


class Graph:
    """An ONNX graph that is ready to run, from any number of threads."""

    def __init__(self, onnx_bytes: bytes, threads: int = 1, providers: Sequence[Provider] = (_CPU,)) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # failures arrive as exceptions
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(onnx_bytes, options, providers=providers)
        except Exception as error:  # the runtime's errors share no base class
            raise ModelError(f"onnxruntime {onnxruntime.__version__} cannot load its graph: {error}") from error
        self._outputs = [output.name for output in self._session.get_outputs()]

    @property
    def provider(self) -> str:
        """What it really runs on. The runtime drops a provider that does not start, without an error."""
        return str(self._session.get_providers()[0])

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = self._session.run(self._outputs, inputs)
        return outputs


@dataclass
class Gpu:
    engines: Path
    """Where TensorRT keeps what it takes minutes to build."""
    provider: str = _CPU[0]
    """What the latest network runs on."""


gpu: Gpu | None = None


def use_gpu(engines: Path) -> None:
    """From now on, load this process's networks on TensorRT or CUDA, if the installed onnxruntime has them."""
    global gpu
    gpu = Gpu(engines) if _CUDA[0] in onnxruntime.get_available_providers() else None


def accelerator() -> str:
    """`tensorrt`, `cuda` or `cpu`."""
    return _short(gpu.provider if gpu else _CPU[0])


def load_network(onnx_bytes: bytes, size: int, threads: int = 1) -> Graph:
    """A network for pictures of `size` x `size`, on the fastest provider that gives the processor's answer."""
    best = Graph(onnx_bytes, threads)
    if gpu is None:
        return best
    picture = np.random.default_rng(0).integers(0, 256, (1, size, size, 3), np.uint8)
    expected = best(picture=picture)[0]
    # TensorRT's own cache key ignores the weights, so each graph gets a folder.
    cache = gpu.engines / f"{onnxruntime.__version__}-{hashlib.sha256(onnx_bytes).hexdigest()[:16]}"
    for providers in _gpu_plans(cache):
        try:
            network = Graph(onnx_bytes, threads, [*providers, _CPU])
            distance = np.linalg.norm(network(picture=picture)[0] - expected)  # the first run builds the engine
            if network.provider != providers[0][0]:
                raise ModelError("it does not start")
            if not distance <= _TOLERANCE * np.linalg.norm(expected):
                raise ModelError("its answers differ from the processor's")
            best = network
            break
        except Exception as error:
            log.warning("%s is not used: %s", _short(providers[0][0]), error)
        shutil.rmtree(cache, ignore_errors=True)
    gpu.provider = best.provider
    return best


def _gpu_plans(cache: Path) -> list[list[Provider]]:
    if _TENSORRT not in onnxruntime.get_available_providers():
        return [[_CUDA]]
    tries = 2 if cache.exists() else 1  # an upgrade of JetPack or a power cut may have spoiled the cached engine
    with suppress(OSError):
        cache.parent.mkdir(parents=True, exist_ok=True)
    tensorrt = _TENSORRT, {"trt_engine_cache_enable": "True", "trt_engine_cache_path": str(cache)}
    return [*[[tensorrt, _CUDA]] * tries, [_CUDA]]


def _short(provider: str) -> str:
    return provider.removesuffix("ExecutionProvider").lower()
