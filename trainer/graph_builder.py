"""Building an ONNX graph: node by node, from lines of ONNX's text form, and from other graphs."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import TensorProto, ValueInfoProto, compose, helper, numpy_helper, version_converter

from trainer.arrays import Array

OPSET, IR_VERSION = 17, 8
"""The newest that onnxruntime reads on Python 3.10."""

Constant: TypeAlias = Array | float | list[int]
_STORED_AS = {"f": np.float32, "U": object, "O": object}


class GraphBuilder:
    """Adds nodes to the ONNX `model`, or to a new one. Values go by name, and generated names start with `prefix`.

    >>> graph = GraphBuilder()
    >>> graph("Mul", graph("Add", "x", 1.0), 2.0, output="y")
    >>> model = graph.finish([tensor_info("x", [1, 3])], [tensor_info("y", [1, 3])])
    """

    def __init__(self, model: onnx.ModelProto | None = None, *, opset: int = OPSET, prefix: str = "") -> None:
        self.model = model or helper.make_model(
            onnx.GraphProto(name="falcn"),
            opset_imports=[helper.make_opsetid("", opset)],
            ir_version=IR_VERSION,
            producer_name="falcn",
        )
        self._graph, self._prefix = self.model.graph, prefix

    def __call__(self, operator: str, *inputs: str | Constant, output: str | None = None, **attributes: Any) -> str:
        """Add a node, and give the name of its result. Inputs that are not names become constants."""
        node = f"{self._prefix}{operator}{len(self._graph.node)}"
        names = [
            value if isinstance(value, str) else self.constant(f"{operator}{len(self._graph.node)}.{place}", value)
            for place, value in enumerate(inputs)
        ]
        self._graph.node.append(helper.make_node(operator, names, [output or node], node, **attributes))
        return output or node

    def constant(self, name: str, values: Constant) -> str:
        """Add a constant, as float32, int64 or text, and give its full name."""
        array = np.asarray(values)
        array = array.astype(_STORED_AS.get(array.dtype.kind, np.int64))
        self._graph.initializer.append(numpy_helper.from_array(array, self._prefix + name))
        return self._prefix + name

    def write(self, lines: str, **constants: Constant) -> None:
        """Add nodes in ONNX's text form, and the constants that they use."""
        header = f'<ir_version: {IR_VERSION}, opset_import: ["": {OPSET}]>'
        self._graph.node.extend(onnx.parser.parse_model(f"{header} lines () => () {{{lines}}}").graph.node)
        for name, values in constants.items():
            self.constant(name, values)

    def include(self, part: onnx.ModelProto, scope: str, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        """Add a graph, with its inputs and outputs under these names and all else within `scope`."""
        model = self.model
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
        self._graph.node.extend(graph.node)
        self._graph.initializer.extend(graph.initializer)

    def finish(self, inputs: Sequence[ValueInfoProto], outputs: Sequence[ValueInfoProto]) -> onnx.ModelProto:
        """Declare the graph's inputs and outputs, and give the model."""
        self._graph.input.extend(inputs)
        self._graph.output.extend(outputs)
        return self.model


def tensor_info(name: str, shape: Sequence[int | None] | None, kind: int = TensorProto.FLOAT) -> ValueInfoProto:
    """Declare an input or an output by name, shape and element type. A side of None is dynamic."""
    return helper.make_tensor_value_info(name, kind, shape)


def opset_of(model: onnx.ModelProto) -> int:
    """Give the version of the standard operator set that a model uses."""
    return max(int(entry.version) for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
