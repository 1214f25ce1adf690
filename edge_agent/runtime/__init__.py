"""Running graphs on whichever runtime is installed."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_agent.runtime.base import TFLITE, Session
from edge_agent.runtime.onnx import ONNXRUNTIME
from edge_agent.runtime.selection import choose_runtime

__all__ = ["Session", "Vectors", "load_graph"]

Vectors: TypeAlias = NDArray[np.float32]
"""One vector, or one in each row."""


def load_graph(graph: bytes, threads: int = 1) -> Session:
    """Load the bytes of an ONNX or TFLite graph on the processor. A broken one raises `ModelError`."""
    return (choose_runtime([TFLITE]) if graph[4:8] == b"TFL3" else ONNXRUNTIME).load(graph, threads)
