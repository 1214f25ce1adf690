"""A loaded graph, for each kind of runtime. Both take their inputs by name and list their outputs in order."""

import os
import threading
from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

from edge_agent.errors import ModelError
from edge_agent.runtime.choice import ONNXRUNTIME, Runtime

Provider: TypeAlias = tuple[str, dict[str, str]]

CPU: Provider = ("CPUExecutionProvider", {})
_COPIED_BYTES = 16 << 20
"""How much of a stored graph may be loaded again for further threads. A copy takes about eight times its size."""


class Session:
    """An ONNX graph."""

    def __init__(self, graph: bytes, threads: int = 1, providers: Sequence[Provider] = (CPU,)) -> None:
        onnxruntime = ONNXRUNTIME.load()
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
    def provider(self) -> str:
        """What it really runs on. The runtime drops a provider that does not start, without an error."""
        return str(self._session.get_providers()[0])

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = self._session.run(self._outputs, inputs)
        return outputs


class Interpreters:
    """A TFLite graph. An interpreter serves one thread at a time, so more are made as threads come together."""

    def __init__(self, runtime: Runtime, graph: bytes, threads: int = 1) -> None:
        self._arguments = runtime, graph, threads
        self._idle = [_Interpreter(*self._arguments)]
        self._turns = threading.Semaphore(min(os.cpu_count() or 1, 1 + _COPIED_BYTES // len(graph)))

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        with self._turns:
            try:
                interpreter = self._idle.pop()
            except IndexError:
                interpreter = _Interpreter(*self._arguments)
            outputs = interpreter(inputs)
            self._idle.append(interpreter)
            return outputs


class _Interpreter:
    def __init__(self, runtime: Runtime, graph: bytes, threads: int) -> None:
        library = runtime.load()
        try:
            lite = library.Interpreter(model_content=graph, num_threads=threads)
            inputs = lite.get_input_details()
            self._lengths = {entry["index"]: entry["shape"][0] for entry in inputs if entry["shape_signature"][0] < 0}
            if self._lengths:  # XNNPACK would pack the weights again at each change of length
                plain = library.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
                lite = library.Interpreter(model_content=graph, experimental_op_resolver_type=plain)
            lite.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"{runtime.name} cannot load its graph: {' '.join(str(error).split())}") from error
        self._lite = lite
        self._inputs = {entry["name"]: entry["index"] for entry in inputs}
        self._outputs = [entry["index"] for entry in lite.get_output_details()]

    def __call__(self, inputs: dict[str, NDArray[Any]]) -> list[NDArray[Any]]:
        lite, arrays = self._lite, {index: inputs[name] for name, index in self._inputs.items()}
        for index, length in self._lengths.items():
            if length != len(arrays[index]):
                lite.resize_tensor_input(index, arrays[index].shape)
                lite.allocate_tensors()
                self._lengths[index] = len(arrays[index])
        for index, array in arrays.items():
            lite.set_tensor(index, array)
        lite.invoke()
        return [lite.get_tensor(index) for index in self._outputs]
