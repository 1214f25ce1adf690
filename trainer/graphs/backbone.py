"""The backbone: an encoder's first stages as a fully convolutional graph, with features for each cell of a picture."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from edge_agent.encoders import Encoder
from edge_agent.encoders.backbone import STRIDE
from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import clean
from edge_agent.runtime import load_graph
from trainer.arrays import Array
from trainer.graph_builder import GraphBuilder, tensor_info
from trainer.graphs.encoders.pretrained import fold
from trainer.graphs.graph_optimization import undo_optimizations
from trainer.graphs.quantization import quantize

NETWORKS = ("mobilenetv3-large", "mobilenetv3-small", "mobilenetv4-small")
"""The cards whose graphs are a chain of stages that each give pooled features."""


def backbone_encoder(encoders: Sequence[Encoder]) -> Encoder | None:
    """Give the first encoder that a backbone can be cut from, if any."""
    return next((encoder for encoder in encoders if encoder.name in NETWORKS), None)


def build_backbone(encoder: Encoder, photos: Iterable[Image]) -> bytes:
    """Cut an encoder's graph after its stages at strides 8 and 16, and fix its gates at their means over `photos`.

    The graph takes a `picture` whose sides are any multiples of 16, and gives `cells` as 1 x channels x rows x columns.
    """
    assert encoder.graph
    network = fold(undo_optimizations(onnx.load_from_string(encoder.graph)))
    nodes = list(network.graph.node)
    strides = _strides(nodes)
    flattened = {node.input[0] for node in nodes if node.op_type == "Flatten"}
    pooled = [node.input[0] for node in nodes if node.op_type == "GlobalAveragePool" and node.output[0] in flattened]
    stages = sorted((name for name in pooled if strides[name] in (STRIDE // 2, STRIDE)), key=list(strides).index)
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in network.graph.initializer}
    gates = _mean_gates(network, (clean(photo, encoder.size) for photo in photos))
    nodes = _needed(_without_gates(nodes, weights, gates), stages)

    graph = GraphBuilder()
    graph.model.graph.node.extend(map(_padded_evenly, nodes))
    for name in sorted({name for node in nodes for name in node.input} & weights.keys()):
        graph.constant(name, weights[name])
    halved: dict[str, Any] = {"kernel_shape": [2, 2], "strides": [2, 2]}
    maps = [name if strides[name] == STRIDE else graph("AveragePool", name, **halved) for name in stages]
    graph("Concat", *maps, axis=1, output="cells")
    inputs = [tensor_info("picture", [1, None, None, 3], TensorProto.UINT8)]
    return quantize(graph.finish(inputs, [tensor_info("cells", [1, None, None, None])]))


def _strides(nodes: Sequence[NodeProto]) -> dict[str, int]:
    """How many pixels lie between neighbouring positions of each value."""
    strides: dict[str, int] = {}
    for node in nodes:
        own = prod(attribute.ints[0] for attribute in node.attribute if attribute.name == "strides")
        strides[node.output[0]] = own * max(strides.get(name, 1) for name in node.input)
    return strides


def _mean_gates(network: onnx.ModelProto, photos: Iterable[Image]) -> dict[str, Array]:
    """Each squeeze-and-excitation gate's mean over some photos."""
    nodes = network.graph.node
    squeezed = {node.output[0] for node in nodes if node.op_type == "GlobalAveragePool"}
    for node in nodes:
        if node.op_type in ("Conv", "Relu", "HardSigmoid") and node.input[0] in squeezed:
            squeezed.add(node.output[0])
    gates = [name for node in nodes if node.op_type == "Mul" for name in node.input if name in squeezed]
    gates = [name for name in gates if any(node.op_type == "Conv" for node in _after_gate(nodes, name))]
    if not gates:
        return {}
    probe = onnx.ModelProto()
    probe.CopyFrom(network)
    del probe.graph.output[:]
    probe.graph.output.extend(tensor_info(name, None) for name in gates)
    run = load_graph(probe.SerializeToString())
    values = zip(*(run(picture=photo[None]) for photo in photos), strict=True)
    return {name: np.mean(seen, axis=0) for name, seen in zip(gates, values, strict=True)}


def _after_gate(nodes: Sequence[NodeProto], gate: str) -> list[NodeProto]:
    gated = next(node.output[0] for node in nodes if node.op_type == "Mul" and gate in node.input)
    return [node for node in nodes if gated in node.input]


def _without_gates(nodes: list[NodeProto], weights: dict[str, Array], gates: dict[str, Array]) -> list[NodeProto]:
    """Fix each gate at its mean, and fold it into the convolution that follows.

    A gate pools the whole picture. Without them a cell depends only on what is near it, so a window of a frame gives
    the same cells as the whole frame does, and what happens elsewhere in it changes nothing.
    """
    gated = {node.output[0]: node.input for node in nodes if node.op_type == "Mul" and node.input[1] in gates}
    for node in nodes:
        if node.op_type == "Conv" and node.input[0] in gated:
            node.input[0], gate = gated[node.input[0]]
            weights[node.input[1]] = weights[node.input[1]] * gates[gate]
    return nodes


def _needed(nodes: list[NodeProto], outputs: Sequence[str]) -> list[NodeProto]:
    wanted, kept = set(outputs), []
    for node in reversed(nodes):
        if node.output[0] in wanted:
            wanted.update(node.input)
            kept.append(node)
    return kept[::-1]


def _padded_evenly(node: NodeProto) -> NodeProto:
    """An encoder pads less where its own side is odd. Here no side is."""
    settings = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    for attribute in node.attribute:
        if attribute.name == "pads":
            attribute.ints[:] = [settings["kernel_shape"][0] // 2] * 4
    return node
