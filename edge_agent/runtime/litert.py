"""TFLite graphs on LiteRT, or on tflite-runtime, its predecessor."""

import os
import threading
from typing import Any

from numpy.typing import NDArray

from edge_agent.errors import ModelError
from edge_agent.runtime.base import TFLITE, Runtime, Session

_COPIED_BYTES = 16 << 20
"""How much of a stored graph may be loaded again for further threads. A copy takes about eight times its size."""


class LiteRuntime(Runtime):
    """Runs TFLite graphs on LiteRT or tflite-runtime."""

    format = TFLITE

    def load(self, graph: bytes, threads: int = 1) -> Session:
        return _InterpreterPool(self, graph, threads)


class _InterpreterPool:
    """A TFLite graph. An interpreter serves one thread at a time, so more are made as threads come together."""

    accelerator = "cpu"

    def __init__(self, runtime: Runtime, graph: bytes, threads: int = 1) -> None:
        self._arguments = runtime, graph, threads
        self._idle = [_Interpreter(*self._arguments)]
        self._slots = threading.Semaphore(min(os.cpu_count() or 1, 1 + _COPIED_BYTES // len(graph)))

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        with self._slots:
            try:
                interpreter = self._idle.pop()
            except IndexError:
                interpreter = _Interpreter(*self._arguments)
            outputs = interpreter(inputs)
            self._idle.append(interpreter)
            return outputs


class _Interpreter:
    def __init__(self, runtime: Runtime, graph: bytes, threads: int) -> None:
        library = runtime.library()
        try:
            lite = library.Interpreter(model_content=graph, num_threads=threads)
            inputs = lite.get_input_details()
            if any(
                entry["shape_signature"][0] < 0 for entry in inputs
            ):  # a list, for each new length of which XNNPACK would pack the weights
                plain = library.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
                lite = library.Interpreter(model_content=graph, experimental_op_resolver_type=plain)
            lite.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"{runtime.name} cannot load its graph: {' '.join(str(error).split())}") from error
        self._lite = lite
        self._inputs = {entry["name"]: entry["index"] for entry in inputs}
        self._shapes = {entry["index"]: tuple(entry["shape"]) for entry in inputs if min(entry["shape_signature"]) < 0}
        self._outputs = [entry["index"] for entry in lite.get_output_details()]

    def __call__(self, inputs: dict[str, NDArray[Any]]) -> list[NDArray[Any]]:
        lite, arrays = self._lite, {index: inputs[name] for name, index in self._inputs.items()}
        for index, array in arrays.items():
            if array.shape != self._shapes.get(index, array.shape):
                lite.resize_tensor_input(index, array.shape)
                lite.allocate_tensors()
                self._shapes[index] = array.shape
        for index, array in arrays.items():
            lite.set_tensor(index, array)
        lite.invoke()
        return [lite.get_tensor(index) for index in self._outputs]
