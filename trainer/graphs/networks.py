"""Filling a card's graph with its weights."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import safetensors.numpy
from onnx import TensorProto, helper, numpy_helper

from edge_agent.runtime import onnxruntime
from trainer.encoding.cards import Card
from trainer.graphs.quantizing import IR_VERSION, OPSET
from trainer.learning.arrays import Array


def build_network(graph_text: str, checkpoint: bytes, card: Card, size: int) -> onnx.ModelProto:
    """A float graph from `picture`, one BGR uint8 picture of `size` x `size`, to `features`."""
    traced = onnx.parser.parse_model(graph_text).graph
    _halve_downwards(traced.node, size)
    weights: dict[str, Array] = safetensors.numpy.load(checkpoint)

    # The first convolution takes over the swap from BGR and the scaling, which leaves only the mean to subtract.
    stem = next(node for node in traced.node if "image" in node.input).input[1]
    weights[stem] = (weights[stem] / (255 * np.reshape(card.std, (3, 1, 1))))[:, ::-1]
    weights["mean"] = 255 * np.reshape(card.mean[::-1], (3, 1, 1))
    nodes = [
        helper.make_node("Transpose", ["picture"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Cast", ["planes"], ["levels"], to=TensorProto.FLOAT),
        helper.make_node("Sub", ["levels", "mean"], ["image"]),
        *traced.node,
    ]
    used = sorted({name for node in nodes for name in node.input} & weights.keys())
    graph = helper.make_graph(
        nodes,
        card.repository,
        [helper.make_tensor_value_info("picture", TensorProto.UINT8, [1, size, size, 3])],
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, [1, None])],
        [numpy_helper.from_array(weights[name].astype(np.float32), name) for name in used],
    )
    return _model(_fold(_model(graph)))


def _halve_downwards(nodes: Iterable[onnx.NodeProto], side: int) -> None:
    """Make strided convolutions round an odd side down, by padding less. The extra cells would see mostly padding."""
    for node in nodes:
        attributes = {attribute.name: attribute.ints for attribute in node.attribute}
        if node.op_type == "Conv" and attributes["strides"][0] == 2:
            attributes["pads"][:] = [pad - side % 2 for pad in attributes["pads"]]
            side //= 2


def _model(graph: onnx.GraphProto) -> onnx.ModelProto:
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


def _fold(model: onnx.ModelProto) -> onnx.GraphProto:
    """Work out normalisations and all else that is constant, so that the weights that run are the ones quantized."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC  # only standard operators
    options.log_severity_level = 3
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder) / "folded.onnx")
        onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], disabled_optimizers=["MatMulAddFusion"]
        )
        return onnx.load(options.optimized_model_filepath).graph
