"""TFLite's file format, on the classes that LiteRT generates from its schema."""

from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import DTypeLike

from trainer.arrays import Array

Shape = tuple[int, ...]
VARYING = ABSENT = -1
"""A side whose length is known only when the graph runs, and an optional input that is left out."""


class _Buffer(schema.BufferT):  # type: ignore[misc]
    def Pack(self, builder: Any) -> Any:  # noqa: N802
        builder.Prep(16, 0 if self.data is None else len(self.data))  # the schema asks for it, but its code forgets
        return super().Pack(builder)


class Writer:
    """Collects tensors, which go by their numbers, and operators in the order in which they run."""

    def __init__(self) -> None:
        self._tensors: list[Any] = []
        self._contents: dict[int, Array] = {}
        self._operators: list[tuple[tuple[int, int], Any]] = []

    def tensor(self, shape: Shape, dtype: DTypeLike) -> int:
        """Add a tensor, and give its number. A side may be `VARYING`."""
        tensor = schema.TensorT()
        tensor.shape, tensor.hasRank = [abs(side) for side in shape], True
        tensor.shapeSignature = list(shape) if VARYING in shape else None
        tensor.type = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        self._tensors.append(tensor)
        return len(self._tensors) - 1

    def free_sides(self, number: int, axes: Sequence[int]) -> None:
        """Mark these sides of an input as ones that the interpreter may resize."""
        tensor = self._tensors[number]
        tensor.shapeSignature = [VARYING if axis in axes else side for axis, side in enumerate(tensor.shape)]

    def constant(self, values: Array, scale: Array | None = None) -> int:
        """Add a constant tensor, and give its number.

        With `scale`, which has the values' rank and one long side at most, they are codes for DEQUANTIZE.
        """
        number = self.tensor(values.shape, values.dtype)
        self._contents[number] = np.frombuffer(values.tobytes(), np.uint8)
        if scale is not None:
            self._tensors[number].quantization = steps = schema.QuantizationParametersT()
            steps.scale, steps.zeroPoint = scale.ravel(), np.zeros(scale.size, np.int64)
            steps.quantizedDimension = int(np.argmax(scale.shape))
        return number

    def operator(
        self, name: str, inputs: Sequence[int], outputs: Sequence[int], version: int = 1, **options: Mapping[str, Any]
    ) -> None:
        """Add a built-in operator between tensors.

        Options go under their table's name: `Softmax={"beta": 1.0}` fills `SoftmaxOptions`.
        """
        operator = schema.OperatorT()
        operator.inputs, operator.outputs = list(inputs), list(outputs)
        for table, fields in options.items():
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{table}Options")
            operator.builtinOptions = getattr(schema, f"{table}OptionsT")()
            vars(operator.builtinOptions).update(fields)
        self._operators.append(((getattr(schema.BuiltinOperator, name), version), operator))

    def include(self, graph: bytes, inputs: Mapping[str, int]) -> dict[str, int]:
        """Add a file that `finish` wrote, fed from these tensors. Returns its outputs."""
        model = schema.ModelT.InitFromPackedBuf(graph)
        [subgraph] = model.subgraphs
        numbers = {old: len(self._tensors) + old for old in range(len(subgraph.tensors))} | {ABSENT: ABSENT}
        for old, tensor in enumerate(subgraph.tensors):
            if tensor.buffer:
                self._contents[numbers[old]] = model.buffers[tensor.buffer].data
        self._tensors += subgraph.tensors
        numbers |= {old: inputs[subgraph.tensors[old].name.decode()] for old in subgraph.inputs}
        for operator in subgraph.operators:
            _renumber(operator, numbers)
            code = model.operatorCodes[operator.opcodeIndex]
            self._operators.append(((code.builtinCode, code.version), operator))
        return {subgraph.tensors[old].name.decode(): numbers[old] for old in subgraph.outputs}

    def finish(self, inputs: Mapping[str, int], outputs: Mapping[str, int]) -> bytes:
        """Give the bytes of the TFLite file with these named inputs and outputs, and only what the outputs need."""
        needed, operators = set(outputs.values()), []
        for code, operator in reversed(self._operators):
            if needed.intersection(operator.outputs):
                needed.update(operator.inputs, operator.outputs)
                operators.append((code, operator))
        kept = sorted(needed.union(inputs.values()) - {ABSENT})
        numbers = {old: new for new, old in enumerate(kept)} | {ABSENT: ABSENT}
        names = {number: name for name, number in [*inputs.items(), *outputs.items()]}

        model, subgraph, signature = schema.ModelT(), schema.SubGraphT(), schema.SignatureDefT()
        model.version, model.description, model.buffers = 3, "falcn", [_Buffer()]
        model.subgraphs, model.signatureDefs = [subgraph], [signature]
        subgraph.name, subgraph.tensors = "main", [self._tensors[old] for old in kept]
        for old, tensor in zip(kept, subgraph.tensors, strict=True):
            tensor.name, tensor.buffer = names.get(old, str(numbers[old])), 0
            if old in self._contents:
                tensor.buffer = len(model.buffers)
                model.buffers.append(_Buffer())
                model.buffers[-1].data = self._contents[old]
        codes = sorted({code for code, _ in operators})
        model.operatorCodes = [_operator_code(*code) for code in codes]
        subgraph.operators = [operator for _, operator in reversed(operators)]
        for code, operator in operators:
            operator.opcodeIndex = codes.index(code)
            _renumber(operator, numbers)
        subgraph.inputs, subgraph.outputs = ([numbers[old] for old in ends.values()] for ends in (inputs, outputs))
        signature.signatureKey = "serving_default"
        signature.inputs, signature.outputs = (
            [_tensor_map(name, numbers[old]) for name, old in ends.items()] for ends in (inputs, outputs)
        )
        builder = flatbuffers.Builder(sum(map(len, self._contents.values())))
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def _renumber(operator: Any, numbers: Mapping[int, int]) -> None:
    operator.inputs, operator.outputs = ([numbers[old] for old in ends] for ends in (operator.inputs, operator.outputs))


def _operator_code(number: int, version: int) -> Any:
    code = schema.OperatorCodeT()
    code.builtinCode, code.version = number, version
    code.deprecatedBuiltinCode = min(number, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)
    return code


def _tensor_map(name: str, number: int) -> Any:
    entry = schema.TensorMapT()
    entry.name, entry.tensorIndex = name, number
    return entry
