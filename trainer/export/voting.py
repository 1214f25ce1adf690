"""A voting model's members and their majority vote, as nodes of the exported graph."""

import numpy as np

from edge_agent.modelfile.archive import ModelFile
from trainer.graph_builder import GraphBuilder
from trainer.graphs.parts import read_part

_MAJORITY_VOTE = """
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


def write_ensemble(graph: GraphBuilder, model: ModelFile, features: list[str]) -> None:
    """From `embedding`, `shortlist` and each member's `features` to `evidence`."""
    graph.include(read_part(model, "head"), "head", ["embedding", "shortlist"], ["ballot_0"])
    for number, own in enumerate(features[1:], 1):
        projection, head, embedding = f"projection-{number}", f"head-{number}", f"embedding_{number}"
        graph.include(read_part(model, projection), projection, [own], [embedding])
        graph.include(read_part(model, head), head, [embedding, "shortlist"], [f"ballot_{number}"])
    graph("Concat", *(f"ballot_{number}" for number in range(len(features))), output="ballots", axis=0)
    write_majority_vote(graph, len(features))


def write_majority_vote(graph: GraphBuilder, members: int) -> None:
    """From `ballots` to `evidence`, as `edge_agent.recognition.voting.majority_vote` counts."""
    graph.write(_MAJORITY_VOTE, earlier=np.tri(members, k=-1), half=members / 2, never=-1e9, hair=1e-5)
