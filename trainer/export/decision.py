"""From the encoders' features to the answer, as one graph. It follows `edge_agent.recognition.decision`."""

import numpy as np
import onnx
from onnx import TensorProto, ValueInfoProto

from edge_agent.index import IndexTable
from edge_agent.modelfile.archive import ModelFile
from edge_agent.modelfile.manifest import Scale
from edge_agent.modelfile.tables import NO_LABEL, PhotoTable
from edge_agent.recognition import prototypes
from edge_agent.recognition.decision import Decision
from edge_agent.recognition.embedding import SHORTLIST
from edge_agent.recognition.prototypes import PrototypeTable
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


_VERDICT = """
    {look}_thresholds = Gather({look}_bars, shortlist)
    {look}_margins = Sub({look}_evidence, {look}_thresholds)
    {look}_top, {look}_winner = TopK({ranking}, one)
    {look}_place = Reshape({look}_winner, flat)
    {look}_margin = Gather<axis=1>({look}_margins, {look}_place)
    {look}_capped = Min({look}_margins, {look}_margin)
    {look}_logits = Div({look}_capped, {look}_spread)
    {look}_wins = GreaterOrEqual({ranking}, {look}_top)
    {look}_ahead = Add({look}_logits, {look}_spread)
    {look}_order = Where({look}_wins, {look}_ahead, {look}_logits)
"""
_EITHER = """
    above = Greater(first_margin, doubt_from)
    below = Less(first_margin, doubt_to)
    logits_above = Where(above, second_logits, first_logits)
    logits = Where(below, logits_above, first_logits)
    order_above = Where(above, second_order, first_order)
    order = Where(below, order_above, first_order)
"""
_ANSWER = """
    sorted_order, places = TopK(order, count)
    place_row = Reshape(places, flat)
    sorted_logits = Gather<axis=1>(logits, place_row)
    scores = Sigmoid(sorted_logits)
    ranked = Gather(shortlist, places)
    candidates = Cast<to=6>(ranked)
    score = Gather<axis=1>(scores, first)
    favorite = Gather<axis=1>(candidates, first)
    known = GreaterOrEqual(score, enough)
    unknown = Cast<to=6>(no_label)
    label = Where(known, favorite, unknown)
"""


def decision_graph(model: ModelFile, features: list[ValueInfoProto]) -> onnx.ModelProto:
    """`features` has one input for each encoder, and last any second look's."""
    manifest, index, graph = model.manifest, model.table("index", IndexTable), GraphBuilder()
    names = [value.name for value in features[: len(manifest.encoders)]]
    graph.write(f"features = Concat<axis=1>({', '.join(names[:1] if manifest.vote else names)})")
    graph.include(read_part(model, "routing"), "routing", ["features"], ["embedding", "memberships"])
    graph.write("nearest = ArgMax<axis=1, keepdims=0>(memberships)  cluster = Cast<to=6>(nearest)")
    outputs = [_real("embedding", index.dimensions), _real("memberships", index.clusters), _whole("cluster")]
    if not manifest.labels:
        return graph.finish(features, outputs)

    count = min(len(manifest.labels), SHORTLIST)
    graph.include(_closeness_graph(model, index), "label_means", ["embedding"], ["closeness"])
    graph.write(_SHORTLIST, count=[count], flat=[-1], one=[1])
    if manifest.vote:
        write_ensemble(graph, model, names)
    else:
        graph.include(read_part(model, "head"), "head", ["embedding", "shortlist"], ["evidence"])
    _write_look(graph, model, "first", manifest.scale, "features")
    if second := manifest.second_look:
        _write_look(graph, model, "second", second.scale, features[-1].name)
        graph.write(_EITHER, doubt_from=second.doubt[0], doubt_to=second.doubt[1])
    else:
        graph.write("logits = Identity(first_logits)  order = Identity(first_order)")
    graph.write(_ANSWER, enough=THRESHOLD, first=0, no_label=NO_LABEL)
    answer = [_whole("label"), _real("score"), _whole("candidates", count), _real("scores", count)]
    return graph.finish(features, answer + outputs)


def _write_look(graph: GraphBuilder, model: ModelFile, look: str, scale: Scale, features: str) -> None:
    """From the earlier scorer's evidence and this look's features to its `logits`, and the `order` of the labels."""
    ending, earlier = ("", "evidence") if look == "first" else (prototypes.SECOND, "first_evidence")
    own = graph.constant(f"{look}_nothing", 0.0)
    if prototypes.PART + ending in model.manifest.parts:
        whitening, own = prototypes.WHITENING_PART + ending, f"{look}_prototypes"
        graph.include(read_part(model, whitening), whitening, [features], [f"{look}_whitened"])
        scorer = _prototype_graph(model.table(prototypes.PART + ending, PrototypeTable))
        graph.include(scorer, prototypes.PART + ending, [f"{look}_whitened", "shortlist"], [own])
    graph("Add", graph("Mul", earlier, scale.carry), own, output=f"{look}_evidence")
    bars = Decision(scale, len(model.manifest.labels)).thresholds
    lines = _VERDICT.format(look=look, ranking=earlier if look == "first" else f"{look}_evidence")
    graph.write(lines)
    graph.constant(f"{look}_bars", bars)
    graph.constant(f"{look}_spread", scale.spread)


def _prototype_graph(table: PrototypeTable) -> onnx.ModelProto:
    """From whitened features and a shortlist to the evidence of its labels' prototypes."""
    graph = GraphBuilder()
    rows = graph("Gather", np.multiply(*table.weights.arrays(table.width)), "shortlist")
    evidence = graph("Gemm", "whitened", rows, transB=1)
    inputs = [_real("whitened", table.width), tensor_info("shortlist", [None], TensorProto.INT64)]
    return onnx.load_from_string(quantize(graph.finish(inputs, [_real(evidence)])))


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
