"""Running a model's graphs."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_agent.errors import ModelError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # on by default, and read only at import

import onnxruntime

Vectors: TypeAlias = NDArray[np.float32]
"""One vector, or one in each row."""


class Graph:
    """An ONNX graph that is ready to run, from any number of threads."""

    def __init__(self, onnx_bytes: bytes, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # failures arrive as exceptions
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(onnx_bytes, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # the runtime's errors share no base class
            raise ModelError(f"onnxruntime {onnxruntime.__version__} cannot load its graph: {error}") from error
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = self._session.run(self._outputs, inputs)
        return outputs
