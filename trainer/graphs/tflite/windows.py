"""Convolution and pooling. TFLite knows only two ways to pad, so any other becomes an operator of its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from trainer.graphs.tflite.node import Node
from trainer.graphs.tflite.values import Computed, Constant, Network, Order, Value, pick

_CHANNELS_LAST = (0, 2, 3, 1)
_DEPTHWISE_KERNEL = (1, 2, 3, 0)
_SAME, _VALID = 0, 1


class _Border(NamedTuple):
    """The cells before and after the picture that the windows reach, down and across."""

    pads: list[tuple[int, int]]
    is_same: bool
    """Whether TFLite's own padding is that."""


def convolve(net: Network, node: Node) -> Value:
    """Lower a `Conv` node to a plain, grouped or depthwise 2D convolution."""
    picture, kernel, *bias = node.inputs
    groups, channels = node.setting("group", 0, 1), kernel.shape[0]
    source, options = _prepare(net, node, _border(node, kernel.shape[2:]))
    options["dilationHFactor"], options["dilationWFactor"] = node.setting("dilations", 0, (1, 1))
    offsets = net.tensor(bias[0] if bias else Constant(np.zeros(channels, np.float32)))
    result = net.new(node.shape, order=_CHANNELS_LAST)
    if 1 < groups == picture.shape[1]:
        options["depthMultiplier"] = channels // groups
        inputs = [source, net.tensor(kernel, _DEPTHWISE_KERNEL), offsets]
        return net.emit("DEPTHWISE_CONV_2D", inputs, result, 2, DepthwiseConv2D=options)
    inputs = [source, net.tensor(kernel, _CHANNELS_LAST), offsets]
    return net.emit("CONV_2D", inputs, result, 1 if groups == 1 else 6, Conv2D=options)


def max_pool(net: Network, node: Node) -> Value:
    """Lower a `MaxPool` node."""
    border = _border(node, node.setting("kernel_shape"))
    return _pool("MAX_POOL_2D", net, node, border, float(np.finfo(np.float32).min))


def average_pool(net: Network, node: Node) -> Value:
    """Lower an `AveragePool` node."""
    border = _border(node, node.setting("kernel_shape"))
    if node.setting("count_include_pad"):  # which TFLite's own padding does not
        node.require(not node.setting("ceil_mode"), "ceil_mode")
        border = border._replace(is_same=False)
    else:
        node.require(border.is_same or not np.any(border.pads), "such padding")
    return _pool("AVERAGE_POOL_2D", net, node, border, 0.0)


def pad(net: Network, value: Value, pads: Sequence[Sequence[int]], order: Order, fill: float) -> Computed:
    """Pad a value with `fill`. `pads` gives the cells before and after each ONNX axis."""
    shape = tuple(side + sum(both) for side, both in zip(value.shape, pads, strict=True))
    inputs = [net.tensor(value, order), net.integers(pick(pads, order))]
    if fill:
        inputs.append(net.tensor(Constant(np.array(fill, value.dtype))))
    return net.emit("PADV2" if fill else "PAD", inputs, net.new(shape, value.dtype, order))


def _pool(name: str, net: Network, node: Node, border: _Border, fill: float) -> Value:
    node.require(set(node.setting("dilations", 0, [1])) == {1}, "dilations")
    source, options = _prepare(net, node, border, fill)
    options["filterHeight"], options["filterWidth"] = node.setting("kernel_shape")
    return net.emit(name, [source], net.new(node.shape, order=_CHANNELS_LAST), Pool2D=options)


def _border(node: Node, window: Sequence[int]) -> _Border:
    node.require(len(node.shape) == 4, "other than two dimensions")
    sides, counts = np.array(node.inputs[0].shape[2:]), np.array(node.shape[2:])
    strides, dilations = (np.array(node.setting(name, 0, (1, 1))) for name in ("strides", "dilations"))
    overhang = np.maximum((counts - 1) * strides + (np.array(window) - 1) * dilations + 1 - sides, 0)
    automatic = {b"SAME_UPPER": overhang // 2, b"SAME_LOWER": (overhang + 1) // 2}
    before = automatic.get(node.setting("auto_pad"), np.array(node.setting("pads", 0, (0, 0))[:2]))
    is_same = np.array_equal(counts, -(-sides // strides)) and np.array_equal(before, overhang // 2)
    return _Border(list(zip(before.tolist(), np.maximum(overhang - before, 0).tolist(), strict=True)), is_same)


def _prepare(net: Network, node: Node, border: _Border, fill: float = 0.0) -> tuple[int, dict[str, Any]]:
    """The padded input, and the options that all windows have."""
    picture, (down, across) = node.inputs[0], node.setting("strides", 0, (1, 1))
    if np.any(border.pads) and not border.is_same:
        picture = pad(net, picture, [(0, 0), (0, 0), *border.pads], _CHANNELS_LAST, fill)
    options = {"padding": _SAME if border.is_same else _VALID, "strideH": down, "strideW": across}
    return net.tensor(picture, _CHANNELS_LAST), options
