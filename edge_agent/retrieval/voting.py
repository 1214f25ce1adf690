"""Hard voting among a model's members. Training calibrates "unknown" on this same count."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from edge_agent.runtime import Vectors


def tally(ballots: Iterable[Vectors], members: int) -> Vectors:
    """Each label's mean evidence, capped so that the elected label leads.

    A ballot is one member's evidence for each label, and a vote for the highest. No more are drawn once a label has
    the majority. Among labels with equal votes, the higher mean wins.
    """
    drawn, votes = [], Counter[int]()
    for ballot in ballots:
        drawn.append(ballot)
        votes[int(ballot.argmax())] += 1
        if 2 * max(votes.values()) > members:
            break
    if len(drawn) == 1:
        return drawn[0]
    mean: Vectors = np.mean(drawn, axis=0)
    winner = max(votes, key=lambda label: (votes[label], mean[label]))
    # With a plain -inf, numpy 1 takes a step of float64, which rounding undoes.
    just_below: np.float32 = np.nextafter(mean[winner], np.float32(-np.inf))
    capped: Vectors = mean.clip(max=just_below)
    capped[winner] = mean[winner]
    return capped
