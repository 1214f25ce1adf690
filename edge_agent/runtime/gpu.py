"""Running ONNX networks on an NVIDIA GPU, where onnxruntime has TensorRT or CUDA."""

import hashlib
import logging
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np

from edge_agent.errors import ModelError
from edge_agent.runtime.choice import ONNXRUNTIME, installed
from edge_agent.runtime.sessions import CPU, Interpreters, Provider, Session

log = logging.getLogger(__name__)

_CUDA: Provider = ("CUDAExecutionProvider", {})
_TENSORRT = "TensorrtExecutionProvider"
_TOLERANCE = 0.02
"""How far a GPU's features may lie from the processor's, as a share of their length."""

_engines: Path | None = None
_provider = CPU[0]


def use_gpu(folder: Path) -> None:
    """From now on, load this process's networks on a GPU if there is one. TensorRT keeps its engines in `folder`."""
    global _engines
    _engines = folder


def engines() -> Path | None:
    """Where TensorRT keeps what it takes minutes to build, if a GPU is both allowed and there."""
    allowed = _engines and ONNXRUNTIME in installed()
    return _engines if allowed and _CUDA[0] in ONNXRUNTIME.load().get_available_providers() else None


def accelerator() -> str:
    """What the latest network runs on: `tensorrt`, `cuda` or `cpu`."""
    return _short(_provider)


def fastest(best: Session | Interpreters, graph: bytes, size: int, threads: int) -> Session | Interpreters:
    """The network on the fastest provider that gives the same answer as `best`, which is on the processor."""
    global _provider
    if not isinstance(best, Session) or not (folder := engines()):
        _provider = CPU[0]
        return best
    picture = np.random.default_rng(0).integers(0, 256, (1, size, size, 3), np.uint8)
    expected = best(picture=picture)[0]
    # TensorRT's own cache key ignores the weights, so each graph gets a folder.
    cache = folder / f"{ONNXRUNTIME.load().__version__}-{hashlib.sha256(graph).hexdigest()[:16]}"
    for providers in _plans(cache):
        try:
            network = Session(graph, threads, [*providers, CPU])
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
    _provider = best.provider
    return best


def _plans(cache: Path) -> list[list[Provider]]:
    if _TENSORRT not in ONNXRUNTIME.load().get_available_providers():
        return [[_CUDA]]
    tries = 2 if cache.exists() else 1  # an upgrade of JetPack or a power cut may have spoiled the cached engine
    with suppress(OSError):
        cache.parent.mkdir(parents=True, exist_ok=True)
    tensorrt = _TENSORRT, {"trt_engine_cache_enable": "True", "trt_engine_cache_path": str(cache)}
    return [*[[tensorrt, _CUDA]] * tries, [_CUDA]]


def _short(provider: str) -> str:
    return provider.removesuffix("ExecutionProvider").lower()
