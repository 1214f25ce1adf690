"""Rewrites that leave a network's answers as they are, or nearly, and make onnxruntime faster at it."""

from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, numpy_helper
from onnx.helper import make_node

from trainer.arrays import Array, to_int8

_LARGE_MATRIX = 500_000
"""Only a head is this large. Smaller matrices gain little, and on a GPU each would cost a trip to the processor."""


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    """Give a copy of a float graph with fixed shapes, with cheaper pooling and gates and int8 matrix products."""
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
        elif node.op_type == "Conv" and is_one_pixel(inputs[0]) and is_one_pixel(output) and _is_head(node, weights):
            nodes += _integer_head(node, weights)
        elif node.op_type == "MatMul" and inputs[1] in weights:
            nodes += _integer_product(inputs[0], inputs[1], output, weights)
        else:
            nodes.append(node)
    tensors = [numpy_helper.from_array(values, name) for name, values in weights.items()]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
    return model


def _is_head(convolution: NodeProto, weights: dict[str, Array]) -> bool:
    kernel = weights.get(convolution.input[1], np.empty(0))
    groups = next((attribute.i for attribute in convolution.attribute if attribute.name == "group"), 1)
    return kernel.shape[2:] == (1, 1) and kernel.size > _LARGE_MATRIX and groups == 1 and len(convolution.input) == 3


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


def _integer_head(node: NodeProto, weights: dict[str, Array]) -> list[NodeProto]:
    """A convolution of one pixel waits on memory for its weights, so it gains from leaving them as bytes."""
    (pixel, kernel, bias), out = node.input, node.output[0]
    weights[kernel] = weights[kernel][:, :, 0, 0].T
    weights[f"{out}.shape"] = np.array([1, -1, 1, 1], np.int64)
    return [
        make_node("Flatten", [pixel], [f"{out}.row"]),
        *_integer_product(f"{out}.row", kernel, f"{out}.product", weights),
        make_node("Add", [f"{out}.product", bias], [f"{out}.result"]),
        make_node("Reshape", [f"{out}.result", f"{out}.shape"], [out]),
    ]


def _integer_product(rows: str, matrix: str, out: str, weights: dict[str, Array]) -> list[NodeProto]:
    """`rows @ matrix` in bytes, in the pattern that the runtime fuses into one kernel."""
    # x86 without VNNI adds neighbouring products in 16 bits, which overflow if the two weights' sum is no int8.
    columns = weights[matrix].T
    pairs = np.add.reduceat(columns, np.arange(0, columns.shape[1], 2), axis=1)
    codes, scale = to_int8(columns, np.abs(pairs).max(axis=1, keepdims=True))
    weights[matrix], weights[f"{out}.scale"] = codes.T, scale[:, 0]
    weights[f"{out}.zero"] = np.zeros(len(codes), np.int8)
    return [
        make_node("DynamicQuantizeLinear", [rows], [f"{out}.bytes", f"{out}.step", f"{out}.offset"]),
        make_node("MatMulInteger", [f"{out}.bytes", matrix, f"{out}.offset", f"{out}.zero"], [f"{out}.sums"]),
        make_node("Cast", [f"{out}.sums"], [f"{out}.floats"], to=TensorProto.FLOAT),
        make_node("Mul", [f"{out}.step", f"{out}.scale"], [f"{out}.factor"]),
        make_node("Mul", [f"{out}.floats", f"{out}.factor"], [out]),
    ]


def undo_optimizations(model: onnx.ModelProto) -> onnx.ModelProto:
    """Undo, in place, what other runtimes lack or gain nothing from. The matrices stay int8."""
    graph = model.graph
    sources = {name: node for node in graph.node for name in node.output}
    spared = set()
    for node in graph.node:
        out = node.output[0]
        if (gate := sources.get(f"{out}.gate")) and gate.op_type == "Resize":
            node.input[1] = gate.input[0]
            spared |= {f"{out}.gate", f"{out}.scales"}
        elif (product := sources.get(f"{out}.sums")) and product.op_type == "MatMulInteger":
            rows, codes = sources[f"{out}.bytes"].input[0], product.input[1]
            sources[f"{out}.floats"].CopyFrom(make_node("Cast", [codes], [f"{out}.codes"], to=TensorProto.FLOAT))
            sources[f"{out}.factor"].CopyFrom(make_node("Mul", [f"{out}.codes", f"{out}.scale"], [f"{out}.matrix"]))
            node.CopyFrom(make_node("MatMul", [rows, f"{out}.matrix"], [out]))
            spared |= {f"{out}.bytes", f"{out}.sums", f"{out}.zero"}
    nodes = [node for node in graph.node if node.output[0] not in spared]
    tensors = [tensor for tensor in graph.initializer if tensor.name not in spared]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
    return model
