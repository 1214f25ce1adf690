"""Rewrites that leave a network's answers as they are, or nearly, and make onnxruntime faster at it."""

from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, numpy_helper
from onnx.helper import make_node

from trainer.graphs.quantizing import to_int8
from trainer.learning.arrays import Array

_LARGE_MATRIX = 500_000
"""Only a head is this large. Smaller matrices gain little, and on a GPU each would cost a trip to the processor."""


def tune(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy of a float graph with fixed shapes, rewritten."""
    model = onnx.shape_inference.infer_shapes(model)
    graph = model.graph
    shapes = {value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim] for value in graph.value_info}
    weights: dict[str, Array] = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}

    def is_one_pixel(name: str) -> bool:
        return shapes.get(name, [])[2:] == [1, 1]

    nodes = []
    for node in graph.node:
        inputs, output = node.input, node.output[0]
        if node.op_type == "ReduceMean" and is_one_pixel(output):
            nodes.append(make_node("GlobalAveragePool", inputs, [output]))
        elif node.op_type == "Mul" and is_one_pixel(inputs[1]) and not is_one_pixel(output):
            nodes += _gate_without_broadcast(node, shapes[output], weights)
        elif node.op_type == "Conv" and is_one_pixel(inputs[0]) and weights[inputs[1]].size > _LARGE_MATRIX:
            nodes += _integer_product(node, weights)
        else:
            nodes.append(node)
    tensors = [numpy_helper.from_array(values, name) for name, values in weights.items()]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
    return model


def _gate_without_broadcast(node: NodeProto, shape: list[int], weights: dict[str, Array]) -> list[NodeProto]:
    """A broadcast makes the runtime leave its blocked memory layout and come back. Enlarging the gate costs less."""
    (maps, gate), out = node.input, node.output[0]
    weights[f"{out}.scales"] = np.array([1, 1, *shape[2:]], np.float32)
    repeat: dict[str, Any] = {
        "mode": "nearest",
        "coordinate_transformation_mode": "asymmetric",
        "nearest_mode": "floor",
    }
    return [
        make_node("Resize", [gate, "", f"{out}.scales"], [f"{out}.gate"], **repeat),
        make_node("Mul", [maps, f"{out}.gate"], [out]),
    ]


def _integer_product(node: NodeProto, weights: dict[str, Array]) -> list[NodeProto]:
    """A convolution of one pixel waits on memory for its weights, so it gains from leaving them in 8 bits."""
    (vector, kernel, *bias), out = node.input, node.output[0]
    codes, scale = to_int8(weights.pop(kernel)[:, :, 0, 0])
    # Unsigned, because x86 without VNNI overflows when it multiplies unsigned by signed bytes.
    weights[kernel], weights[f"{out}.zero"] = (codes.T.astype(int) + 128).astype(np.uint8), np.array(128, np.uint8)
    weights[f"{out}.scale"], weights[f"{out}.shape"] = scale[:, 0], np.array([1, len(codes), 1, 1], np.int64)
    weights[f"{out}.bias"] = weights.pop(bias[0]) if bias else np.zeros(len(codes), np.float32)
    return [
        make_node("Flatten", [vector], [f"{out}.row"]),
        make_node("DynamicQuantizeLinear", [f"{out}.row"], [f"{out}.bytes", f"{out}.step", f"{out}.offset"]),
        make_node("MatMulInteger", [f"{out}.bytes", kernel, f"{out}.offset", f"{out}.zero"], [f"{out}.sums"]),
        make_node("Cast", [f"{out}.sums"], [f"{out}.floats"], to=TensorProto.FLOAT),
        make_node("Mul", [f"{out}.step", f"{out}.scale"], [f"{out}.factor"]),
        make_node("Mul", [f"{out}.floats", f"{out}.factor"], [f"{out}.product"]),
        make_node("Add", [f"{out}.product", f"{out}.bias"], [f"{out}.result"]),
        make_node("Reshape", [f"{out}.result", f"{out}.shape"], [out]),
    ]
