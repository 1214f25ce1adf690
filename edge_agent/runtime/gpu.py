"""Running ONNX networks on an NVIDIA GPU, where onnxruntime has TensorRT or CUDA."""

import hashlib
import logging
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_agent.errors import ModelError
from edge_agent.runtime.base import Session
from edge_agent.runtime.onnx import CPU, ONNXRUNTIME, OnnxSession, Provider, accelerator_of
from edge_agent.runtime.selection import installed

log = logging.getLogger(__name__)

ACCELERATORS = ("cpu", "cuda", "tensorrt")
"""Slowest first."""
_CUDA: Provider = ("CUDAExecutionProvider", {})
_TENSORRT = "TensorrtExecutionProvider"
_TOLERANCE = 0.02
"""How far a GPU's features may lie from the processor's, as a share of their length."""


@dataclass(frozen=True)
class Gpu:
    """Permission to use a GPU, if there is one. TensorRT caches its slowly built engines in the folder `engines`."""

    engines: Path

    @property
    def available(self) -> bool:
        """Whether the installed onnxruntime has the CUDA provider."""
        return ONNXRUNTIME in installed() and _CUDA[0] in ONNXRUNTIME.library().get_available_providers()

    def accelerate(self, on_cpu: Session, graph: bytes, size: int, threads: int) -> Session:
        """Load an encoder's graph on the fastest provider whose features match `on_cpu`'s, or give `on_cpu`.

        The check uses one random picture of `size` x `size`.
        """
        if not isinstance(on_cpu, OnnxSession) or not self.available:
            return on_cpu
        picture = np.random.default_rng(0).integers(0, 256, (1, size, size, 3), np.uint8)
        expected = on_cpu(picture=picture)[0]
        # TensorRT's own cache key ignores the weights, so each graph gets a folder.
        cache = self.engines / f"{ONNXRUNTIME.library().__version__}-{hashlib.sha256(graph).hexdigest()[:16]}"
        for providers in _attempts(cache):
            wanted = accelerator_of(providers[0][0])
            try:
                network = OnnxSession(graph, threads, [*providers, CPU])
                distance = np.linalg.norm(network(picture=picture)[0] - expected)  # the first run builds the engine
                if network.accelerator != wanted:
                    raise ModelError("it does not start")
                if not distance <= _TOLERANCE * np.linalg.norm(expected):
                    raise ModelError("its answers differ from the processor's")
                return network
            except Exception as error:
                log.warning("%s is not used: %s", wanted, error)
            shutil.rmtree(cache, ignore_errors=True)
        return on_cpu


def _attempts(cache: Path) -> list[list[Provider]]:
    if _TENSORRT not in ONNXRUNTIME.library().get_available_providers():
        return [[_CUDA]]
    tries = 2 if cache.exists() else 1  # an upgrade of JetPack or a power cut may have damaged the cached engine
    with suppress(OSError):
        cache.parent.mkdir(parents=True, exist_ok=True)
    tensorrt = _TENSORRT, {"trt_engine_cache_enable": "True", "trt_engine_cache_path": str(cache)}
    return [*[[tensorrt, _CUDA]] * tries, [_CUDA]]
