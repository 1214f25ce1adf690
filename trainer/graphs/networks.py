"""Filling a card's graph with its weights."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import safetensors.numpy
from onnx import TensorProto, helper, numpy_helper

from edge_agent.errors import FalcnError
from edge_agent.runtime.choice import ONNXRUNTIME
from trainer.encoding.cards import Card
from trainer.graphs.quantizing import IR_VERSION, OPSET
from trainer.learning.arrays import Array


def build_network(graph_text: str, checkpoint: bytes, card: Card, size: int) -> onnx.ModelProto:
    """A float graph from `picture`, one BGR uint8 picture of `size` x `size`, to `features`."""
    traced = onnx.parser.parse_model(graph_text).graph
    _halve_downwards(traced.node, size)
    weights = _read_weights(checkpoint, traced.input[1:], card)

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
    tensors = [numpy_helper.from_array(weights[name].astype(np.float32), name) for name in used]
    opsets = [helper.make_opsetid("", OPSET)]
    graph = helper.make_graph(nodes, card.repository, *encoder_ends(size), tensors)
    graph = fold(helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)).graph
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


def encoder_ends(size: int) -> tuple[list[onnx.ValueInfoProto], list[onnx.ValueInfoProto]]:
    """The inputs and outputs of every encoder's graph."""
    return (
        [helper.make_tensor_value_info("picture", TensorProto.UINT8, [1, size, size, 3])],
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, [1, None])],
    )


def fold(model: onnx.ModelProto) -> onnx.ModelProto:
    """Work out normalisations and all else that is constant, so that the weights that run are the ones quantized."""
    onnxruntime = ONNXRUNTIME.load()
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
