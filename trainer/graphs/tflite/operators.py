"""Each ONNX operator in terms of TFLite's, keeping to those that tflite-runtime 2.14 has."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from trainer.graphs.tflite import windows
from trainer.graphs.tflite.node import Node
from trainer.graphs.tflite.values import Computed, Constant, Network, Value, order_of, pick, transpose
from trainer.graphs.tflite.writing import ABSENT, VARYING

_INT32 = 2
"""Its number among the schema's types."""


def _each(name: str, net: Network, node: Node) -> Value:
    return net.each(name, *node.inputs, dtype=node.dtype)


def _chain(name: str, net: Network, node: Node) -> Value:
    return reduce(partial(net.each, name), node.inputs)


def _multiply(net: Network, node: Node) -> Value:
    for value, gate in zip(node.inputs, reversed(node.sources), strict=True):
        if gate and gate.kind == "HardSigmoid" and gate.inputs[0] is value and np.allclose(_ramp(gate), (1 / 6, 0.5)):
            return net.each("HARD_SWISH", value)
    return net.each("MUL", *node.inputs)


def _ramp(node: Node) -> tuple[float, float]:
    return node.setting("alpha", 0, 0.2), node.setting("beta", 0, 0.5)


def _hard_sigmoid(net: Network, node: Node) -> Value:
    slope, middle = _ramp(node)
    sixfold = net.each("ADD", net.each("MUL", node.inputs[0], 6 * slope), 6 * middle)
    return net.each("MUL", net.each("RELU6", sixfold), 1 / 6)


def _clip(net: Network, node: Node) -> Value:
    value, low, high = node.inputs[0], node.setting("min", 1), node.setting("max", 2)
    if (low, high) == (0, 6):
        return net.each("RELU6", value)
    for name, bound in ("MAXIMUM", low), ("MINIMUM", high):
        if bound is not None:
            value = net.each(name, value, Constant(np.array(bound, node.dtype)))
    return value


def _erf(net: Network, node: Node) -> Value:
    """TFLite has none. `tanh(2 / sqrt(pi) * (x + 11 / 123 * x^3))` is within 0.0004 of it."""
    x, gain = node.inputs[0], 4 / math.sqrt(math.pi)
    factor = net.each("ADD", net.each("MUL", net.each("SQUARE", x), gain * 11 / 123), gain)
    return net.each("SUB", net.each("MUL", net.each("LOGISTIC", net.each("MUL", x, factor)), 2.0), 1.0)


def _over(name: str, net: Network, value: Value, axes: Sequence[int]) -> Computed:
    """A reduction that keeps its axes."""
    order, axes = order_of(value), [axis % len(value.shape) for axis in axes]
    shape = tuple(1 if axis in axes else side for axis, side in enumerate(value.shape))
    inputs = [net.tensor(value, order), net.integers(sorted(map(order.index, axes)))]
    return net.emit(name, inputs, net.new(shape, value.dtype, order), Reducer={"keepDims": True})


def _reduce(name: str, net: Network, node: Node, *, squares: bool = False) -> Value:
    value = net.each("SQUARE", node.inputs[0]) if squares else node.inputs[0]
    result = _over(name, net, value, node.setting("axes", 1) or range(len(value.shape)))
    return result if result.shape == node.shape else net.reshape(result, node.shape)


def _layer_norm(net: Network, node: Node) -> Value:
    value, gain, *bias = node.inputs
    axes = range(node.axis(-1), len(node.shape))
    centered = net.each("SUB", value, _over("MEAN", net, value, axes))
    variance = net.each("ADD", _over("MEAN", net, net.each("SQUARE", centered), axes), node.setting("epsilon", 0, 1e-5))
    scaled = net.each("MUL", net.each("MUL", centered, net.each("RSQRT", variance)), gain)
    return net.each("ADD", scaled, *bias) if bias else scaled


def _batch_norm(net: Network, node: Node) -> Value:
    gain, bias, mean, variance = (node.array(n).reshape(-1, *[1] * (len(node.shape) - 2)) for n in range(1, 5))
    gain = gain / np.sqrt(variance + np.float32(node.setting("epsilon", 0, 1e-5)))
    return net.each("ADD", net.each("MUL", node.inputs[0], Constant(gain)), Constant(bias - gain * mean))


def _softmax(net: Network, node: Node) -> Value:
    value, axis = node.inputs[0], node.axis(-1)
    order = (*(other for other in order_of(value) if other != axis), axis)
    return net.emit("SOFTMAX", [net.tensor(value, order)], net.new(node.shape, order=order), Softmax={"beta": 1.0})


def _dense(net: Network, rows: int, matrix: int, node: Node) -> Computed:
    keep = len(node.shape) != 2
    return net.emit(
        "FULLY_CONNECTED", [rows, matrix, ABSENT], net.new(node.shape), 6, FullyConnected={"keepNumDims": keep}
    )


def _gemm(net: Network, node: Node) -> Value:
    rows = net.tensor(node.inputs[0], (1, 0) if node.setting("transA") else (0, 1))
    result = _dense(net, rows, net.tensor(node.inputs[1], (0, 1) if node.setting("transB") else (1, 0)), node)

    def times(value: Value, name: str) -> Value:
        return value if (factor := node.setting(name, 0, 1)) == 1 else net.each("MUL", value, factor)

    terms = [times(result, "alpha"), *(times(bias, "beta") for bias in node.inputs[2:])]
    return reduce(partial(net.each, "ADD"), terms)


def _matmul(net: Network, node: Node) -> Value:
    left, right = node.inputs
    node.require(min(len(left.shape), len(right.shape)) > 1, "a vector")
    if len(right.shape) == 2:
        return _dense(net, net.tensor(left), net.tensor(right, (1, 0)), node)
    return net.emit("BATCH_MATMUL", [net.tensor(left), net.tensor(right)], net.new(node.shape), BatchMatMul={})


def _reshape(net: Network, node: Node) -> Value:
    node.require(node.shape.count(VARYING) < 2, "two sides of varying length")
    return net.reshape(node.inputs[0], node.shape)


def _transpose(net: Network, node: Node) -> Value:
    [value] = node.inputs
    assert isinstance(value, Computed)
    return transpose(value, node.setting("perm") or range(len(node.shape))[::-1])


def _concat(net: Network, node: Node) -> Value:
    order = next(value.order for value in node.inputs if isinstance(value, Computed))
    inputs, result = [net.tensor(value, order) for value in node.inputs], net.new(node.shape, node.dtype, order)
    return net.emit("CONCATENATION", inputs, result, Concatenation={"axis": order.index(node.axis())})


def _cut(net: Network, value: Value, starts: dict[int, int], shape: tuple[int, ...]) -> Computed:
    order = order_of(value)
    box = [net.integers([starts.get(axis, 0) for axis in order]), net.integers(pick(shape, order))]
    return net.emit("SLICE", [net.tensor(value, order), *box], net.new(shape, value.dtype, order))


def _slice(net: Network, node: Node) -> Value:
    value, starts = node.inputs[0], node.setting("starts", 1)
    axes = [axis % len(node.shape) for axis in node.setting("axes", 3) or range(len(starts))]
    node.require(set(node.setting("steps", 4, [1])) == {1}, "steps")
    node.require(all(value.shape[axis] != VARYING for axis in axes), "a side of varying length")
    firsts = {axis: slice(start, None).indices(value.shape[axis])[0] for axis, start in zip(axes, starts, strict=True)}
    return _cut(net, value, firsts, node.shape)


def _split(net: Network, node: Node) -> list[Value]:
    sides = [shape[node.axis()] for shape in node.shapes]
    return [_cut(net, node.inputs[0], {node.axis(): sum(sides[:n])}, shape) for n, shape in enumerate(node.shapes)]


def _gather(net: Network, node: Node) -> Value:
    (table, numbers), axis = node.inputs, node.axis(0)
    if isinstance(numbers, Constant):  # TFLite does not count from the end
        numbers = Constant(np.asarray(numbers.values % table.shape[axis]))

    def rows(source: Value) -> Computed:
        shape = source.shape[:axis] + numbers.shape + source.shape[axis + 1 :]
        inputs = [net.tensor(source), net.tensor(numbers)]
        return net.emit("GATHER", inputs, net.new(shape, source.dtype), 2, Gather={"axis": axis})

    if isinstance(table, Constant) and table.scale is not None and table.steps.shape[axis] > 1:
        # Only the rows that are asked for become floats, so a large table stays bytes.
        return net.each(
            "MUL", net.each("CAST", rows(Constant(table.codes)), dtype=np.float32), rows(Constant(table.steps))
        )
    return rows(table)


def _pad(net: Network, node: Node) -> Value:
    value, pads = node.inputs[0], np.reshape(node.setting("pads", 1), (2, -1)).T
    node.require(node.setting("mode", 0, b"constant") == b"constant" and pads.min() >= 0, "anything but a border")
    return windows.pad(net, value, pads.tolist(), order_of(value), node.setting("value", 2, 0))


def _argmax(net: Network, node: Node) -> Value:
    value, axis = node.inputs[0], node.axis(0)
    result = net.new(value.shape[:axis] + value.shape[axis + 1 :], np.int32)
    net.emit("ARG_MAX", [net.tensor(value), net.integers(axis)], result, ArgMax={"outputType": _INT32})
    return net.each("CAST", net.reshape(result, node.shape), dtype=np.int64)


def _top_k(net: Network, node: Node) -> list[Value]:
    node.require(node.axis(-1) == len(node.shape) - 1 and node.setting("largest", 0, 1), "another axis or order")
    values, places = net.new(node.shape), net.new(node.shape, np.int32)
    inputs = [net.tensor(node.inputs[0]), net.integers(node.shape[-1])]
    net.writer.operator("TOPK_V2", inputs, [values.tensor, places.tensor])
    return [values, net.each("CAST", places, dtype=np.int64)]


_SAME_NAME = "Abs Add Cast Div Equal Exp Floor Greater Less Log Neg Pow Relu Sign Sqrt Sub Tanh"
_OTHER_NAME = {
    "GreaterOrEqual": "GREATER_EQUAL",
    "HardSwish": "HARD_SWISH",
    "LessOrEqual": "LESS_EQUAL",
    "Sigmoid": "LOGISTIC",
    "Where": "SELECT_V2",
}
_REDUCTIONS = {"ReduceMax": "REDUCE_MAX", "ReduceMean": "MEAN", "ReduceMin": "REDUCE_MIN", "ReduceSum": "SUM"}

LOWERINGS: dict[str, Callable[[Network, Node], Value | list[Value]]] = {
    **{kind: partial(_each, kind.upper()) for kind in _SAME_NAME.split()},
    **{kind: partial(_each, name) for kind, name in _OTHER_NAME.items()},
    **{kind: partial(_reduce, name) for kind, name in _REDUCTIONS.items()},
    **dict.fromkeys(["Flatten", "Reshape", "Squeeze", "Unsqueeze"], _reshape),
    "ArgMax": _argmax,
    "AveragePool": windows.average_pool,
    "BatchNormalization": _batch_norm,
    "Clip": _clip,
    "Concat": _concat,
    "Conv": windows.convolve,
    "Erf": _erf,
    "Gather": _gather,
    "Gemm": _gemm,
    "GlobalAveragePool": lambda net, node: _over("MEAN", net, node.inputs[0], range(2, len(node.shape))),
    "GlobalMaxPool": lambda net, node: _over("REDUCE_MAX", net, node.inputs[0], range(2, len(node.shape))),
    "HardSigmoid": _hard_sigmoid,
    "Identity": lambda net, node: node.inputs[0],
    "LayerNormalization": _layer_norm,
    "MatMul": _matmul,
    "Max": partial(_chain, "MAXIMUM"),
    "MaxPool": windows.max_pool,
    "Min": partial(_chain, "MINIMUM"),
    "Mul": _multiply,
    "Pad": _pad,
    "ReduceL2": lambda net, node: net.each("SQRT", _reduce("SUM", net, node, squares=True)),
    "ReduceSumSquare": partial(_reduce, "SUM", squares=True),
    "Slice": _slice,
    "Softmax": _softmax,
    "Split": _split,
    "TopK": _top_k,
    "Transpose": _transpose,
}
