"""From the encoders' features to the answer, as one graph. It follows `edge_agent.recognition.retriever.embedding`."""

import numpy as np
import onnx
from onnx import TensorProto, ValueInfoProto

from edge_agent.index import IndexTable
from edge_agent.modelfile.archive import ModelFile
from edge_agent.modelfile.tables import NO_LABEL, PhotoTable
from edge_agent.recognition.embedding import SHORTLIST
from edge_agent.results import THRESHOLD
from trainer.arrays import normalize
from trainer.export.voting import write_ensemble
from trainer.graph_builder import GraphBuilder, tensor_info
from trainer.graphs.parts import read_part
from trainer.graphs.quantization import quantize

_SHORTLIST = """
    closest, shortlist_row = TopK(closeness, count)
    shortlist = Reshape(shortlist_row, flat)
"""
"""The agent shortlists the labels of the nearest photos. The photos stay behind, so each label's mean stands in."""


_ANSWER = """
    best_evidence, places = TopK(evidence, count)
    margins = Sub(best_evidence, threshold)
    logits = Div(margins, spread)
    scores = Sigmoid(logits)
    ranked = Gather(shortlist, places)
    candidates = Cast<to=6>(ranked)
    score = Gather<axis=1>(scores, first)
    favorite = Gather<axis=1>(candidates, first)
    known = GreaterOrEqual(score, enough)
    unknown = Cast<to=6>(no_label)
    label = Where(known, favorite, unknown)
"""


def decision_graph(model: ModelFile, features: list[ValueInfoProto]) -> onnx.ModelProto:
    """`features` has one input for each encoder."""
    manifest, index, graph = model.manifest, model.table("index", IndexTable), GraphBuilder()
    names = [value.name for value in features]
    graph.write(f"features = Concat<axis=1>({', '.join(names[:1] if manifest.vote else names)})")
    graph.include(read_part(model, "routing"), "routing", ["features"], ["embedding", "memberships"])
    graph.write("nearest = ArgMax<axis=1, keepdims=0>(memberships)  cluster = Cast<to=6>(nearest)")
    outputs = [_real("embedding", index.dimensions), _real("memberships", index.clusters), _whole("cluster")]
    if not manifest.labels:
        return graph.finish(features, outputs)

    count = min(len(manifest.labels), SHORTLIST)
    graph.include(_closeness_graph(model, index), "label_means", ["embedding"], ["closeness"])
    graph.write(_SHORTLIST, count=[count], flat=[-1])
    if manifest.vote:
        write_ensemble(graph, model, names)
    else:
        graph.include(read_part(model, "head"), "head", ["embedding", "shortlist"], ["evidence"])
    threshold, spread = manifest.scale.threshold, manifest.scale.spread
    graph.write(_ANSWER, threshold=threshold, spread=spread, enough=THRESHOLD, first=0, no_label=NO_LABEL)
    answer = [_whole("label"), _real("score"), _whole("candidates", count), _real("scores", count)]
    return graph.finish(features, answer + outputs)


def _closeness_graph(model: ModelFile, index: IndexTable) -> onnx.ModelProto:
    """From an embedding to its cosine with the mean of each label's photos."""
    label_of = model.table("photos", PhotoTable).label_numbers()
    sums = np.zeros((len(model.manifest.labels) + 1, index.dimensions), np.float32)
    np.add.at(sums, label_of, index.embeddings())  # photos without a label go to the spare last row
    graph = GraphBuilder()
    closeness = graph("Gemm", "embedding", normalize(sums[:-1]), transB=1)
    return onnx.load_from_string(quantize(graph.finish([_real("embedding", index.dimensions)], [_real(closeness)])))


def _real(name: str, *sides: int) -> ValueInfoProto:
    return tensor_info(name, [1, *sides])


def _whole(name: str, *sides: int) -> ValueInfoProto:
    return tensor_info(name, [1, *sides], TensorProto.INT32)
