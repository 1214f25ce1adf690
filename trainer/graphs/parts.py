"""The graphs that a model file holds for the fitted estimators."""

from typing import TYPE_CHECKING

import onnx
from onnx import TensorProto
from onnx.utils import Extractor

from edge_agent.modelfile.archive import ModelFile
from trainer.arrays import Array
from trainer.estimators.kernels import write_exponents
from trainer.estimators.rbf_head import WEIGHTS, RBFHead
from trainer.estimators.whitening import Whitening
from trainer.graph_builder import GraphBuilder, tensor_info
from trainer.graphs.quantization import quantize

if TYPE_CHECKING:  # enrolling does without scikit-learn
    from trainer.estimators.base import EvidenceClassifier
    from trainer.estimators.falcn import FALCN
    from trainer.estimators.projection import InvariantProjection

RBF_PART = "rbf"
"""Holds the arrays that the `head` graph was made from, in a model whose labels can be changed."""


def routing_graph(projection: "InvariantProjection", clusters: "FALCN") -> bytes:
    """Build the quantized ONNX graph from `features` to their `embedding` and its `memberships` of the clusters."""
    graph = GraphBuilder()
    embedding = projection.write_onnx(graph, "features", "embedding")
    graph("Exp", clusters.write_exponents(graph, embedding), output="memberships")
    graph.finish(*_projection_signature(projection))
    return quantize(graph.finish([], [tensor_info("memberships", [None, len(clusters.cluster_centers_)])]))


def with_centers(routing: bytes, centers: Array) -> bytes:
    """Give the `routing` graph with other centres for its clusters. Their width and the projection stay as they are."""
    model = onnx.load_from_string(routing)
    [units] = (node for node in model.graph.node if node.op_type == "Gemm" and node.input[0] == "embedding")
    gamma = onnx.helper.get_node_attr_value(units, "alpha") / 2
    projection = Extractor(model).extract_model(["features"], ["embedding"])
    projection.graph.name = model.graph.name
    graph, offsets = GraphBuilder(projection, prefix="clusters/"), -gamma * (centers**2).sum(axis=1)
    graph("Exp", write_exponents(graph, "embedding", centers, offsets, gamma), output="memberships")
    return quantize(graph.finish([], [tensor_info("memberships", [None, len(centers)])]))


def projection_graph(projection: "InvariantProjection") -> bytes:
    """Build the quantized ONNX graph from `features` to their `embedding`."""
    projection.write_onnx(graph := GraphBuilder(), "features", "embedding")
    return quantize(graph.finish(*_projection_signature(projection)))


def whitening_graph(whitening: Whitening) -> bytes:
    """Build the quantized ONNX graph from `features` to their `whitened` unit vector."""
    whitening.write_onnx(graph := GraphBuilder(), "features", "whitened")
    features, whitened = ([tensor_info(name, [None, len(whitening.mean)])] for name in ("features", "whitened"))
    return quantize(graph.finish(features, whitened))


def head_graph(head: "RBFHead | EvidenceClassifier") -> bytes:
    """Build the ONNX graph from an `embedding` and a `shortlist` of label numbers to the `evidence` for each."""
    graph, dimensions = GraphBuilder(), head.centers.shape[1] if isinstance(head, RBFHead) else head.n_features_in_
    graph("Identity", head.write_onnx(graph, "embedding", "shortlist"), output="evidence")
    inputs = [tensor_info("embedding", [None, dimensions]), tensor_info("shortlist", [None], TensorProto.INT64)]
    return quantize(graph.finish(inputs, [tensor_info("evidence", [None, None])]), exact={WEIGHTS})


def read_part(model: ModelFile, name: str) -> onnx.ModelProto:
    """Load the ONNX graph `name` from a model file."""
    return onnx.load_from_string(model.read(name))


def _projection_signature(
    projection: "InvariantProjection",
) -> tuple[list[onnx.ValueInfoProto], list[onnx.ValueInfoProto]]:
    dimensions, width = projection.components_.shape
    return [tensor_info("features", [None, width])], [tensor_info("embedding", [None, dimensions])]
