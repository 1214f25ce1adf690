"""A whole ONNX graph as a TFLite file.

The graph is first run on dummy inputs. That gives every shape, the value of all that is constant, and the answers
that the new file must give too.
"""

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from edge_agent.errors import FalcnError
from edge_agent.runtime import load_graph
from edge_agent.runtime.onnx import ONNXRUNTIME
from trainer.arrays import Array
from trainer.graphs.graph_optimization import undo_optimizations
from trainer.graphs.tflite.node import LEFT_OUT, Node
from trainer.graphs.tflite.operators import LOWERINGS
from trainer.graphs.tflite.values import Constant, Network, Value
from trainer.graphs.tflite.writing import VARYING, Shape

_PICTURE_SIDE = 64
_TOLERANCE = 0.01
"""How far the two files' outputs may lie apart, as a share of their length."""


def to_tflite(onnx_bytes: bytes) -> bytes:
    """Convert an ONNX graph's bytes to TFLite's, for a batch of one. An input that is a list of any length stays so."""
    model = undo_optimizations(onnx.load_from_string(onnx_bytes))
    graph = model.graph
    trace, shapes = _trace(model)
    net = Network(varying=any(VARYING in shapes[value.name] for value in graph.input))
    inputs = {value.name: net.new(shapes[value.name], trace[value.name].dtype) for value in graph.input}
    for value in graph.input:
        if axes := [axis for axis, side in enumerate(value.type.tensor_type.shape.dim) if axis and not side.dim_value]:
            net.writer.free_sides(inputs[value.name].tensor, axes)
    values: dict[str, Value] = {t.name: Constant(numpy_helper.to_array(t)) for t in graph.initializer}
    values |= {"": LEFT_OUT, **inputs}
    sources: dict[str, Node] = {}
    for proto in graph.node:
        operands = [values[name] for name in proto.input]
        if _is_constant(proto, operands):
            values |= {name: Constant(trace[name], _scale(proto, operands)) for name in proto.output if name}
            continue
        if proto.op_type not in LOWERINGS:
            raise FalcnError(f"the operator {proto.op_type} cannot be written as TFLite")
        while operands[-1] is LEFT_OUT:
            operands.pop()
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in proto.attribute}
        behind, results = [sources.get(name) for name in proto.input], [shapes[name] for name in proto.output]
        node = Node(proto.op_type, operands, behind, attributes, results, trace[proto.output[0]].dtype)
        lowered = LOWERINGS[node.kind](net, node)
        outputs = lowered if isinstance(lowered, list) else [lowered]
        node.require(len(outputs) == len(proto.output), "several outputs")
        values.update(zip(proto.output, outputs, strict=True))
        sources[proto.output[0]] = node
    ends = {value.name: net.tensor(values[value.name]) for value in graph.output}
    tflite = net.writer.finish({name: value.tensor for name, value in inputs.items()}, ends)
    _check(load_graph(tflite)(**{name: trace[name] for name in inputs}), {name: trace[name] for name in ends})
    return tflite


def _is_constant(node: NodeProto, operands: list[Value]) -> bool:
    if node.op_type == "Shape":
        return VARYING not in operands[0].shape
    return all(isinstance(operand, Constant) for operand in operands)


def _scale(node: NodeProto, operands: list[Value]) -> Array | None:
    """Follows int8 weights through the `Cast` and the `Mul` that restore them."""
    match node.op_type, operands:
        case "Cast", [Constant(codes)] if codes.dtype == np.int8:
            return np.ones((), np.float32)
        case "Mul", [Constant(_, unit), Constant(scale)] if unit is not None and unit.shape == () and unit == 1:
            return scale if scale.size == max(scale.shape, default=1) and scale.min() >= 0 else None
    return None


def _trace(model: onnx.ModelProto) -> tuple[dict[str, Array], dict[str, Shape]]:
    """Every value and its shape. Sides that differ between two lengths of the input lists are the varying ones."""
    onnxruntime, probe = ONNXRUNTIME.library(), onnx.ModelProto()
    probe.CopyFrom(model)
    names = [name for node in model.graph.node for name in node.output if name]
    del probe.graph.output[:]
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(probe.SerializeToString(), options, ["CPUExecutionProvider"])

    def run(length: int) -> dict[str, Array]:
        inputs = {value.name: _dummy_input(value, length) for value in model.graph.input}
        return inputs | dict(zip(names, session.run(names, inputs), strict=True))

    trace = run(2)
    other = run(3) if any(trace[value.name].ndim == 1 for value in model.graph.input) else trace
    pairs = {name: zip(array.shape, other[name].shape, strict=True) for name, array in trace.items()}
    return trace, {name: tuple(a if a == b else VARYING for a, b in sides) for name, sides in pairs.items()}


def _dummy_input(value: onnx.ValueInfoProto, length: int) -> Array:
    kind, rng = value.type.tensor_type, np.random.default_rng(0)
    # A free side is a list's length, a batch of one, or a picture's side, which the interpreter can resize.
    free = [length] if len(kind.shape.dim) == 1 else [1, *[_PICTURE_SIDE] * (len(kind.shape.dim) - 1)]
    shape = [side.dim_value or default for side, default in zip(kind.shape.dim, free, strict=True)]
    dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type)
    if dtype == np.uint8:
        return rng.integers(0, 256, shape, np.uint8)
    return np.asarray(rng.random(shape) / shape[-1] ** 0.5, dtype)  # as integers they are zeros, which any table has


def _check(outputs: list[Array], expected: dict[str, Array]) -> None:
    for output, (name, wanted) in zip(outputs, expected.items(), strict=True):
        if wanted.dtype.kind != "f":  # a tie between two places may fall either way
            continue
        if output.shape != wanted.shape or not np.linalg.norm(output - wanted) <= _TOLERANCE * (
            np.linalg.norm(wanted) + 0.01
        ):
            raise FalcnError(f"as TFLite, the graph gives other values for '{name}', so it was not written")
