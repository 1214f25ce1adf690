"""From the encoders' features to the answer, as one graph. It follows `edge_agent.retrieval.embedding`."""

import numpy as np
import onnx
from onnx import TensorProto, ValueInfoProto
from onnx.helper import make_tensor_value_info

from edge_agent.index import IndexTable
from edge_agent.modelfile.archive import ModelFile
from edge_agent.modelfile.tables import NO_LABEL, PhotoTable
from edge_agent.results import THRESHOLD
from edge_agent.retrieval.embedding import SHORTLIST
from trainer.exporting.assembly import Assembly
from trainer.learning.arrays import Array, unit

_SHORTLIST = """
    closeness = Gemm<transB=1>(embedding, label_means)
    closest, shortlist_row = TopK(closeness, count)
    shortlist = Reshape(shortlist_row, flat)
"""
"""The agent shortlists the labels of the nearest photos. The photos stay behind, so each label's mean stands in."""

_TALLY = """
    highest = ReduceMax<axes=[1]>(ballots)
    chosen = GreaterOrEqual(ballots, highest)
    choices = Cast<to=1>(chosen)
    votes_before = MatMul(earlier, choices)
    lead_before = ReduceMax<axes=[1]>(votes_before)
    undecided = LessOrEqual(lead_before, half)
    drawn = Cast<to=1>(undecided)
    voters = Transpose(drawn)
    votes = MatMul(voters, choices)
    total = MatMul(voters, ballots)
    turnout = ReduceSum(drawn)
    mean = Div(total, turnout)
    most_votes = ReduceMax(votes)
    leading = GreaterOrEqual(votes, most_votes)
    contenders = Where(leading, mean, never)
    winning = ReduceMax(contenders)
    elected = GreaterOrEqual(contenders, winning)
    just_below = Sub(winning, hair)
    capped = Min(mean, just_below)
    evidence = Where(elected, mean, capped)
"""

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


def deciding_graph(model: ModelFile, features: list[ValueInfoProto]) -> onnx.ModelProto:
    """`features` has one input for each encoder."""
    manifest, index, graph = model.manifest, model.table("index", IndexTable), Assembly()
    names = [value.name for value in features]

    def include(part: str, inputs: list[str], outputs: list[str]) -> None:
        graph.include(onnx.load_from_string(model.read(part)), part, inputs, outputs)

    graph.write(f"features = Concat<axis=1>({', '.join(names[:1] if manifest.vote else names)})")
    include("routing", ["features"], ["embedding", "memberships"])
    graph.write("nearest = ArgMax<axis=1, keepdims=0>(memberships)  cluster = Cast<to=6>(nearest)")
    outputs = [_real("embedding", index.dimensions), _real("memberships", index.clusters), _whole("cluster")]
    if not manifest.labels:
        return graph.finish(features, outputs)

    count, members = min(len(manifest.labels), SHORTLIST), len(names) if manifest.vote else 1
    graph.write(_SHORTLIST, label_means=_label_means(model, index), count=[count], flat=[-1])
    include("head", ["embedding", "shortlist"], ["ballot_0" if members > 1 else "evidence"])
    for number in range(1, members):
        include(f"projection-{number}", [names[number]], [f"embedding_{number}"])
        include(f"head-{number}", [f"embedding_{number}", "shortlist"], [f"ballot_{number}"])
    if members > 1:
        graph.write(f"ballots = Concat<axis=0>({', '.join(f'ballot_{number}' for number in range(members))})")
        write_tally(graph, members)
    threshold, spread = manifest.scale.threshold, manifest.scale.spread
    graph.write(_ANSWER, threshold=threshold, spread=spread, enough=THRESHOLD, first=0, no_label=NO_LABEL)
    answer = [_whole("label"), _real("score"), _whole("candidates", count), _real("scores", count)]
    return graph.finish(features, answer + outputs)


def write_tally(graph: Assembly, members: int) -> None:
    """From `ballots` to `evidence`, as `edge_agent.retrieval.voting.tally` counts."""
    graph.write(_TALLY, earlier=np.tri(members, k=-1), half=members / 2, never=-1e9, hair=1e-5)


def _label_means(model: ModelFile, index: IndexTable) -> Array:
    label_of = model.table("photos", PhotoTable).label_numbers()
    sums = np.zeros((len(model.manifest.labels) + 1, index.dimensions), np.float32)
    np.add.at(sums, label_of, index.embeddings())  # photos without a label go to the spare last row
    return unit(sums[:-1])


def _real(name: str, *sides: int) -> ValueInfoProto:
    return make_tensor_value_info(name, TensorProto.FLOAT, [1, *sides])


def _whole(name: str, *sides: int) -> ValueInfoProto:
    return make_tensor_value_info(name, TensorProto.INT32, [1, *sides])
