"""Temporal smoothing of one track's scores."""

import math
from dataclasses import dataclass

from edge_agent.results import logit, sigmoid

MEMORY_SECONDS = 0.4
"""The time constant of the average."""
_LARGEST_SHARE = 0.3
"""Of one frame in the average, however slow the camera."""
_CAP = 4.0
"""No frame counts as further than this from the threshold, so one alone can neither start nor end an appearance."""
PRIOR = -2.0
"""Where the evidence for a newcomer starts. Strong scores overcome it in a few frames, and weak ones take a second."""


def smoothing_factor(seconds: float) -> float:
    """The weight of a frame that comes so long after the previous one."""
    return min(1 - math.exp(-max(seconds, 0.01) / MEMORY_SECONDS), _LARGEST_SHARE)


@dataclass
class ScoreAverage:
    """An exponential average of scores, as log odds above the threshold."""

    threshold: float
    _sum: float = 0.0
    _weight: float = 0.0

    def add(self, score: float, share: float) -> None:
        """Add a frame's score, with the weight `share`."""
        odds = min(max(logit(score) - logit(self.threshold), -_CAP), _CAP)
        self._sum += share * (odds - self._sum)
        self._weight += share * (1 - self._weight)

    @property
    def level(self) -> float:
        """The average log odds, starting from `PRIOR`. It is above zero once the frames have outweighed that."""
        return self._sum + (1 - self._weight) * PRIOR

    @property
    def score(self) -> float:
        """The frames' average as a score."""
        return sigmoid(self._sum / self._weight + logit(self.threshold))
