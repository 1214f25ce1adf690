"""Filling a card's graph with its weights."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
import safetensors.numpy
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from trainer.encoding.cards import Card
from trainer.graphs.quantizing import OPSET

Weights = dict[str, NDArray[Any]]


def build_network(graph_text: str, checkpoint: bytes, card: Card, size: int) -> onnx.ModelProto:
    """A float graph from `picture`, one BGR uint8 picture of `size` x `size`, to `features`."""
    traced = onnx.parser.parse_model(graph_text).graph
    weights: Weights = safetensors.numpy.load(checkpoint)
    nodes = _fold_batch_norms(traced.node, weights)

    # The first convolution takes over the swap from BGR and the scaling, which leaves only the mean to subtract.
    stem = next(node for node in nodes if "image" in node.input).input[1]
    weights[stem] = (weights[stem] / (255 * np.reshape(card.std, (3, 1, 1))))[:, ::-1]
    weights["mean"] = 255 * np.reshape(card.mean[::-1], (3, 1, 1))
    nodes = [
        helper.make_node("Transpose", ["picture"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Cast", ["planes"], ["levels"], to=TensorProto.FLOAT),
        helper.make_node("Sub", ["levels", "mean"], ["image"]),
        *nodes,
    ]
    used = sorted({name for node in nodes for name in node.input} & weights.keys())
    graph = helper.make_graph(
        nodes,
        card.repository,
        [helper.make_tensor_value_info("picture", TensorProto.UINT8, [1, size, size, 3])],
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, [1, None])],
        [numpy_helper.from_array(weights[name].astype(np.float32), name) for name in used],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)])


def _fold_batch_norms(nodes: Iterable[NodeProto], weights: Weights) -> list[NodeProto]:
    """Merge each normalisation into the convolution before it, so that the weights that run are the ones quantized."""
    kept: list[NodeProto] = []
    for node in nodes:
        if node.op_type != "BatchNormalization":
            kept.append(node)
            continue
        source, gain, shift, mean, variance = node.input
        convolution = next(other for other in reversed(kept) if source in other.output)
        factor = weights[gain] / np.sqrt(weights[variance] + helper.get_node_attr_value(node, "epsilon"))
        kernel = convolution.input[1]
        weights[kernel] = weights[kernel] * factor[:, None, None, None]
        weights[shift] = weights[shift] - weights[mean] * factor
        convolution.input.append(shift)
        convolution.output[:] = node.output
    return kept
