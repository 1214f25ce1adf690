"""ONNX graphs on onnxruntime."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

from edge_agent.errors import ModelError
from edge_agent.runtime.base import ONNX, Runtime, Session

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # on by default, and read only as onnxruntime is imported

Provider: TypeAlias = tuple[str, dict[str, str]]
"""An execution provider's name and options."""

CPU: Provider = ("CPUExecutionProvider", {})


class OnnxRuntime(Runtime):
    """Runs ONNX graphs on onnxruntime."""

    format = ONNX

    def load(self, graph: bytes, threads: int = 1) -> Session:
        return OnnxSession(graph, threads)


ONNXRUNTIME = OnnxRuntime("onnxruntime", "onnxruntime")


class OnnxSession:
    """An ONNX graph, loaded on the first of the `providers` that starts."""

    def __init__(self, graph: bytes, threads: int = 1, providers: Sequence[Provider] = (CPU,)) -> None:
        onnxruntime = ONNXRUNTIME.library()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # failures arrive as exceptions
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=providers)
        except Exception as error:  # the runtime's errors share no base class
            raise ModelError(f"onnxruntime {onnxruntime.__version__} cannot load its graph: {error}") from error
        # It would keep the graph's bytes for good, in case it had to fall back on another provider.
        self._session.disable_fallback()
        self._session._model_bytes = None
        self._outputs = [output.name for output in self._session.get_outputs()]

    @property
    def accelerator(self) -> str:
        """What it really runs on. The runtime drops a provider that does not start, without an error."""
        return accelerator_of(self._session.get_providers()[0])

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = self._session.run(self._outputs, inputs)
        return outputs


def accelerator_of(provider: str) -> str:
    """Give an execution provider's short name, such as `cuda` for `CUDAExecutionProvider`."""
    return provider.removesuffix("ExecutionProvider").lower()
