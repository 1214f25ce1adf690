"""Running a model's graphs on whichever runtime is installed. A runtime is imported only once a graph needs it."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_agent.runtime import gpu, memory
from edge_agent.runtime.choice import TFLITE, choose, graph_bytes, is_tflite
from edge_agent.runtime.gpu import accelerator, use_gpu
from edge_agent.runtime.sessions import Interpreters, Session

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # on by default, and read only as onnxruntime is imported

__all__ = ["Graph", "Vectors", "accelerator", "graph_bytes", "load_network", "use_gpu"]

Vectors: TypeAlias = NDArray[np.float32]
"""One vector, or one in each row."""


class Graph:
    """An ONNX or TFLite graph that is ready to run, from any number of threads."""

    def __init__(self, graph: bytes, threads: int = 1) -> None:
        self._engine = Interpreters(choose([TFLITE]), graph, threads) if is_tflite(graph) else Session(graph, threads)

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        return self._engine(**inputs)


def load_network(graph: bytes, size: int, threads: int = 1) -> Graph:
    """A network for pictures of `size` x `size`. It runs on a GPU if `use_gpu` has allowed that, and one is there."""
    network = Graph(graph, threads)
    network._engine = gpu.fastest(network._engine, graph, size, threads)
    memory.trim()
    return network
