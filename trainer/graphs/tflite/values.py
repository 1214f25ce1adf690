"""ONNX's values as TFLite's tensors.

ONNX has channels first and TFLite last. So each value remembers the order in which its axes lie in memory, and is
transposed only when an operator needs another. A convolutional network then needs no transposition at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from trainer.arrays import Array
from trainer.graphs.tflite.writing import VARYING, Shape, Writer

Order = tuple[int, ...]
"""The ONNX axis behind each of TFLite's."""
_FEW = 1024


@dataclass(frozen=True)
class Constant:
    """A value that is known at conversion. If it has a `scale`, its values are int8 multiples of that."""

    values: Array
    scale: Array | None = None

    @property
    def shape(self) -> Shape:
        return self.values.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    @property
    def codes(self) -> Array:
        return np.asarray(np.rint(self.values / self.steps), np.int8)

    @property
    def steps(self) -> Array:
        """The scale, at the values' rank and never zero."""
        assert self.scale is not None
        return np.where(self.scale > 0, self.scale, np.float32(1)).reshape(_widen(self.scale.shape, len(self.shape)))


@dataclass(frozen=True)
class Computed:
    """A value that is computed at run time: its TFLite tensor's number, and the order of its axes in memory."""

    tensor: int
    shape: Shape
    """In ONNX's order."""
    dtype: np.dtype[Any]
    order: Order


Value = Constant | Computed


class Network:
    """A TFLite graph in the making, which takes and gives values as ONNX sees them."""

    def __init__(self, *, varying: bool) -> None:
        self.writer, self._varying = Writer(), varying
        self._transposed: dict[tuple[Computed, Order], int] = {}

    def new(self, shape: Shape, dtype: DTypeLike = np.float32, order: Order | None = None) -> Computed:
        """Add a tensor of this ONNX shape, with its axes stored in `order`."""
        order = order or plain(shape)
        return Computed(self.writer.tensor(pick(shape, order), dtype), shape, np.dtype(dtype), order)

    def emit(self, name: str, inputs: Sequence[int], result: Computed, version: int = 1, **options: Any) -> Computed:
        """Add the TFLite operator `name` from the tensors `inputs` to `result`, and give `result`."""
        self.writer.operator(name, inputs, [result.tensor], version, **options)
        return result

    def integers(self, numbers: Any) -> int:
        """Add an int32 constant, and give its tensor's number."""
        return self.writer.constant(np.array(numbers, np.int32))

    def tensor(self, value: Value, order: Order | None = None) -> int:
        """Give the number of a tensor with the value's axes in `order`, or in ONNX's.

        A longer order adds axes in front.
        """
        order = order or plain(value.shape)
        shape = _widen(value.shape, len(order))
        if isinstance(value, Constant):
            return self._store(value, shape, order)
        if shape != value.shape:
            value = self.reshape(value, shape)
        if value.order == order:
            return value.tensor
        if (value, order) not in self._transposed:
            result = self.new(shape, value.dtype, order)
            if _lie_alike(shape, value.order, order):
                self.emit("RESHAPE", [value.tensor, self.integers(pick(shape, order))], result)
            else:
                self.emit("TRANSPOSE", [value.tensor, self.integers([*map(value.order.index, order)])], result)
            self._transposed[value, order] = result.tensor
        return self._transposed[value, order]

    def reshape(self, value: Value, shape: Shape) -> Computed:
        """Add a reshape of the value, with ONNX's meaning, and give the result."""
        as_it_lies = isinstance(value, Computed) and _lie_alike(value.shape, value.order, plain(value.shape))
        source = self.tensor(value, order_of(value) if as_it_lies else None)
        return self.emit("RESHAPE", [source, self.integers(shape)], self.new(shape, value.dtype))

    def each(self, name: str, *operands: Value | float, dtype: DTypeLike | None = None, **options: Any) -> Computed:
        """Add an elementwise operator, with broadcasting, and give the result."""
        values = [v if isinstance(v, Constant | Computed) else Constant(np.array(v, np.float32)) for v in operands]
        rank = max(len(value.shape) for value in values)
        sides = zip(*(_widen(value.shape, rank) for value in values), strict=True)
        shape = tuple(VARYING if VARYING in lengths else max(lengths) for lengths in sides)
        order = next((v.order for v in values if isinstance(v, Computed) and v.shape == shape), plain(shape))
        result = self.new(shape, dtype or values[-1].dtype, order)
        return self.emit(name, [self.tensor(value, order) for value in values], result, **options)

    def _store(self, constant: Constant, shape: Shape, order: Order) -> int:
        def arranged(array: Array) -> Array:
            return array.reshape(_widen(array.shape, len(order))).transpose(order)

        values = arranged(constant.values)
        # What DEQUANTIZE has worked out does not outlast a change of shape.
        if self._varying or values.dtype != np.float32 or values.size < _FEW:
            return self.writer.constant(values)
        if constant.scale is not None:
            stored, version = self.writer.constant(arranged(constant.codes), arranged(constant.steps)), 5
        elif np.abs(values).max() <= np.finfo(np.float16).max and np.array_equal(values.astype(np.float16), values):
            stored, version = self.writer.constant(values.astype(np.float16)), 3
        else:
            return self.writer.constant(values)
        return self.emit("DEQUANTIZE", [stored], self.new(shape, order=order), version).tensor


def transpose(value: Computed, axes: Sequence[int]) -> Computed:
    """Permute a value's axes. It adds no operator: only the axes' numbers change."""
    return replace(value, shape=pick(value.shape, axes), order=tuple(map(list(axes).index, value.order)))


def plain(shape: Shape) -> Order:
    """Give the order that leaves the axes of this shape as ONNX has them."""
    return tuple(range(len(shape)))


def order_of(value: Value) -> Order:
    """Give the order in which a value's axes are stored."""
    return value.order if isinstance(value, Computed) else plain(value.shape)


def pick(items: Sequence[Any], order: Sequence[int]) -> tuple[Any, ...]:
    """Rearrange a sequence with an item for each axis into this order."""
    return tuple(items[axis] for axis in order)


def _widen(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape


def _lie_alike(shape: Shape, one: Order, other: Order) -> bool:
    return [axis for axis in one if shape[axis] != 1] == [axis for axis in other if shape[axis] != 1]
