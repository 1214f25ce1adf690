"""Storing a graph's weights as int8. The runtime turns them back into floats as it loads, so speed is unchanged.

Feature maps stay float: MobileNetV3 does not stand their quantization (benchmarks/full_integer.py).
"""

from collections.abc import Container

import numpy as np
import onnx
from onnx import helper, numpy_helper

from trainer.arrays import to_int8
from trainer.graph_builder import IR_VERSION

_SMALLEST = 1024
"""Smaller tensors save next to nothing."""
_SMALLEST_KERNEL = 28_000
"""The small kernels of a network's first layers hold few of its weights, and would cause most of its error."""


def quantize(model: onnx.ModelProto, exact: Container[str] = ()) -> bytes:
    """Quantize each matrix or kernel but the `exact` ones to int8 with a scale a row, and give the model's bytes.

    Small convolution kernels are stored as float16 instead.
    """
    graph, restore = model.graph, []
    for tensor in list(graph.initializer):
        weights, name = numpy_helper.to_array(tensor), tensor.name
        if weights.dtype != np.float32 or weights.ndim < 2 or weights.size < _SMALLEST or name in exact:
            continue
        if len(weights) == 1:  # a table of positions, which one scale would not do justice
            continue
        if weights.ndim == 4 and weights.size < _SMALLEST_KERNEL and np.abs(weights).max() < np.finfo("f2").max:
            tensor.CopyFrom(numpy_helper.from_array(weights.astype(np.float16), f"{name}.float16"))
            restore.append(helper.make_node("Cast", [f"{name}.float16"], [name], to=onnx.TensorProto.FLOAT))
            continue
        codes, scale = to_int8(weights)
        tensor.CopyFrom(numpy_helper.from_array(codes, f"{name}.int8"))
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
        restore += [
            helper.make_node("Cast", [f"{name}.int8"], [f"{name}.codes"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Mul", [f"{name}.codes", f"{name}.scale"], [name]),
        ]
    for node in reversed(restore):
        graph.node.insert(0, node)
    model.ir_version = IR_VERSION
    return bytes(model.SerializeToString(deterministic=True))
