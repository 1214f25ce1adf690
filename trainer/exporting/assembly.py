"""Putting one ONNX graph together from others and from lines of ONNX's text form."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import ValueInfoProto, compose, helper, numpy_helper, version_converter

from trainer.graphs.quantizing import IR_VERSION, OPSET, quantize
from trainer.learning.arrays import Array


class Assembly:
    def __init__(self, opset: int = OPSET) -> None:
        self._model = helper.make_model(
            onnx.GraphProto(name="falcn"),
            opset_imports=[helper.make_opsetid("", opset)],
            ir_version=IR_VERSION,
            producer_name="falcn",
        )

    def include(self, part: onnx.ModelProto, scope: str, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        """Add a graph, with its inputs and outputs under these names and all else within `scope`."""
        model = self._model
        if opset_of(part) < opset_of(model):
            part = version_converter.convert_version(part, opset_of(model))
        model.ir_version = max(model.ir_version, part.ir_version)
        domains = {"ai.onnx", *(entry.domain for entry in model.opset_import)}
        used = {node.domain for node in part.graph.node} - domains
        model.opset_import.extend(entry for entry in part.opset_import if entry.domain in used)
        graph = compose.add_prefix_graph(part.graph, f"{scope}/")
        names = dict(zip((value.name for value in [*graph.input, *graph.output]), [*inputs, *outputs], strict=True))
        for node in graph.node:
            for ends in node.input, node.output:
                ends[:] = [names.get(name, name) for name in ends]
        model.graph.node.extend(graph.node)
        model.graph.initializer.extend(graph.initializer)

    def write(self, lines: str, **constants: Array | float | list[int]) -> None:
        """Add nodes and the constants that they use, as float32 or int64. Large tables are stored as int8."""
        header = f'<ir_version: {IR_VERSION}, opset_import: ["": {OPSET}]>'
        part = onnx.parser.parse_model(f"{header} lines () => () {{{lines}}}")
        for name, values in constants.items():
            array = np.asarray(values)
            array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
            part.graph.initializer.append(numpy_helper.from_array(array, name))
        graph = onnx.load_from_string(quantize(part)).graph
        self._model.graph.node.extend(graph.node)
        self._model.graph.initializer.extend(graph.initializer)

    def finish(self, inputs: Sequence[ValueInfoProto], outputs: Sequence[ValueInfoProto]) -> onnx.ModelProto:
        self._model.graph.input.extend(inputs)
        self._model.graph.output.extend(outputs)
        return self._model


def opset_of(model: onnx.ModelProto) -> int:
    return max(int(entry.version) for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
