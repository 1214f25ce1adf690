"""The one decision: from the scorers' raw evidence to a winner and its score. Training calibrates this same code."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_agent.modelfile.manifest import Scale
from edge_agent.runtime import Vectors


class Verdict(NamedTuple):
    """Along the last axis: each label's `evidence`, and its `margins` over its threshold. None beats the `winner`'s."""

    evidence: Vectors
    margins: Vectors
    winner: NDArray[np.intp]
    """Its place among the labels."""
    margin: Vectors


class Decision:
    """Applies one look's calibration, for a model with so many labels."""

    def __init__(self, scale: Scale, labels: int = 0) -> None:
        self._scale = scale
        self.thresholds = scale.threshold + np.array(scale.offsets or [0] * labels, np.float32)
        if len(self.thresholds) != labels:
            raise ValueError("its thresholds are not its labels")

    def first(self, shortlist: NDArray[np.int64], head: Vectors, prototypes: Vectors | float) -> Verdict:
        """The head is best at telling labels apart, so it picks the winner. The prototype says how sure that is."""
        return self._verdict(shortlist, prototypes + self._scale.carry * head, head)

    def second(self, shortlist: NDArray[np.int64], first: Verdict, prototypes: Vectors) -> Verdict:
        """The larger network's prototypes pick the winner too."""
        evidence = prototypes + self._scale.carry * first.evidence
        return self._verdict(shortlist, evidence, evidence)

    def borne_out(self, own: Verdict, pooled: Verdict, discount: float) -> Verdict:
        """Give the verdict on pooled views, less `discount` in log odds, if it raises the margin of the same winner.

        It never changes the winner: a turned arrow is another label.
        """
        less = np.float32(discount * self._scale.spread)
        if pooled.winner != own.winner or pooled.margin - less <= own.margin:
            return own
        return Verdict(pooled.evidence - less, pooled.margins - less, pooled.winner, pooled.margin - less)

    def score(self, margin: float) -> float:
        """Convert a margin to a score from 0 to 1."""
        return round(0.5 + 0.5 * math.tanh(margin / (2 * self._scale.spread)), 4)

    def score_evidence(self, evidence: float) -> float:
        """Score evidence that is no label's, such as a photo's cosine or its keypoints' fit."""
        return self.score(evidence - self._scale.threshold)

    def _verdict(self, shortlist: NDArray[np.int64], evidence: Vectors, ranking: Vectors) -> Verdict:
        winner, margins = ranking.argmax(axis=-1), evidence - self.thresholds[shortlist]
        margin = np.take_along_axis(margins, winner[..., None], axis=-1)
        return Verdict(evidence, np.minimum(margins, margin), winner, margin[..., 0])
