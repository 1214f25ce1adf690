"""Filling a card's graph with its weights."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import safetensors.numpy
from onnx import TensorProto, helper

from edge_agent.errors import FalcnError
from edge_agent.runtime.onnx import ONNXRUNTIME
from trainer.arrays import Array
from trainer.graph_builder import IR_VERSION, GraphBuilder, tensor_info
from trainer.graphs.encoders.cards import Card

_MIDDLE = 1 / 3
"""The standard deviation of the pooling's weights, as a share of the picture's side."""


def build_network(graph_text: str, checkpoint: bytes, card: Card, size: int) -> onnx.ModelProto:
    """Fill a card's graph with the weights in `checkpoint`.

    Gives a float graph from `picture`, one BGR uint8 picture of `size` x `size`, to `features`.
    """
    traced = onnx.parser.parse_model(graph_text).graph
    _halve_downwards(traced.node, size)
    weights = _read_weights(checkpoint, traced.input[1:], card)

    # The first convolution takes over the swap from BGR and the scaling, which leaves only the mean to subtract.
    stem = next(node for node in traced.node if "image" in node.input).input[1]
    weights[stem] = (weights[stem] / (255 * np.reshape(card.std, (3, 1, 1))))[:, ::-1]
    graph = GraphBuilder()
    levels = graph("Cast", graph("Transpose", "picture", perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
    graph("Sub", levels, 255 * np.reshape(card.mean[::-1], (3, 1, 1)), output="image")
    graph.model.graph.node.extend(traced.node)
    for name in sorted({name for node in traced.node for name in node.input} & weights.keys()):
        graph.constant(name, weights[name])
    model = graph.finish(*encoder_signature(size))
    return helper.make_model(fold(model).graph, opset_imports=model.opset_import, ir_version=IR_VERSION)


def weigh_middle(network: onnx.ModelProto) -> onnx.ModelProto:
    """Have a network pool its last feature map with more weight on the middle, where a photo has its thing."""
    nodes = list(network.graph.node)
    if not (pools := [node for node in nodes if node.op_type == "GlobalAveragePool"]):
        return network
    last = pools[-1].input[0]
    [shape] = (
        v.type.tensor_type.shape for v in onnx.shape_inference.infer_shapes(network).graph.value_info if v.name == last
    )
    side = shape.dim[-1].dim_value
    bell = np.exp(-(((np.arange(side) + 0.5) / side - 0.5) ** 2) / (2 * _MIDDLE**2))
    graph, first = (
        GraphBuilder(network, prefix="middle/"),
        next(n for n, node in enumerate(nodes) if node in pools and last in node.input),
    )
    del network.graph.node[first:]
    weighted = graph("Mul", last, np.outer(bell, bell)[None, None] / bell.mean() ** 2)
    for pool in pools:
        pool.input[0] = weighted if pool.input[0] == last else pool.input[0]
    network.graph.node.extend(nodes[first:])
    return network


def encoder_signature(size: int) -> tuple[list[onnx.ValueInfoProto], list[onnx.ValueInfoProto]]:
    """Declare the inputs and outputs that every encoder's graph has, for pictures of `size` x `size`."""
    return [tensor_info("picture", [1, size, size, 3], TensorProto.UINT8)], [tensor_info("features", [1, None])]


def fold(model: onnx.ModelProto) -> onnx.ModelProto:
    """Give the model with constants and normalisations folded, so that the weights that run are the ones quantized."""
    onnxruntime = ONNXRUNTIME.library()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC  # only standard operators
    options.log_severity_level = 4  # failures arrive as exceptions
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder) / "folded.onnx")
        onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], disabled_optimizers=["MatMulAddFusion"]
        )
        return onnx.load(options.optimized_model_filepath)


def _read_weights(checkpoint: bytes, wanted: Iterable[onnx.ValueInfoProto], card: Card) -> dict[str, Array]:
    """A card without a checksum has only this to tell it that a file holds its network."""
    try:
        weights: dict[str, Array] = safetensors.numpy.load(checkpoint)
    except safetensors.SafetensorError as error:
        raise FalcnError(f"the weights of {card.repository} are damaged: {error}") from error
    for value in wanted:
        shape = tuple(dim.dim_value for dim in value.type.tensor_type.shape.dim)
        if value.name not in weights or weights[value.name].shape != shape:
            raise FalcnError(f"these are not the weights of {card.repository}: they lack {value.name} of {shape}")
    return weights


def _halve_downwards(nodes: Iterable[onnx.NodeProto], side: int) -> None:
    """Make strided convolutions round an odd side down, by padding less. The extra cells would see mostly padding.

    Only for a plain chain of them, as in a MobileNet: where branches halve side by side, they must agree.
    """
    settings = [{attribute.name: attribute.ints for attribute in node.attribute} for node in nodes]
    halving = [setting for setting in settings if setting.get("strides", [1])[0] == 2]
    if all(min(setting["pads"]) > 0 for setting in halving):
        for setting in halving:
            setting["pads"][:] = [pad - side % 2 for pad in setting["pads"]]
            side //= 2
