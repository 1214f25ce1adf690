"""What a tracked thing is, from its latest few crops."""

import math
from collections import deque
from itertools import takewhile

from edge_agent.camera_settings import CameraSettings
from edge_agent.results import Result
from edge_agent.runtime import Vectors
from edge_agent.video.change import look_alike
from edge_agent.video.memory import ThingMemory
from edge_agent.video.thresholds import CROPS, NEAR_MISS, RECHECK, RETRIES, SECOND_LOOK_LONGEST

_SAME_PHOTO = 0.1
"""Without labels, two results show one thing if one's nearest photo is within this of the other's nearest."""


class Identity:
    """The results for one track's crops. Each has the thing as its one object, or none under the leave threshold."""

    def __init__(self, camera: CameraSettings) -> None:
        self.checked_at = -math.inf
        self.is_stale = False
        """Set it to ask for another crop."""
        self._camera = camera
        self.latest: Result | None = None
        """The last crop's result."""
        self.verdict: Result | None = None
        """The best of the latest results, if they prove one thing."""
        self._results: deque[Result] = deque(maxlen=CROPS)
        self._signature: Vectors | None = None
        self._failures = 0
        self.memory = ThingMemory(SECOND_LOOK_LONGEST)

    @property
    def is_promising(self) -> bool:
        """Whether the crops so far speak for a label, which the next must confirm."""
        return self.is_stale or (self.latest is not None and not self._failures and self.verdict is None)

    def wants(self, signature: Vectors, time: float, *, announced: bool, missed: bool) -> bool:
        """Whether a crop with this signature is worth recognising."""
        if self.latest is None or self.is_promising or (announced and not self.latest.objects):
            return True
        if self.verdict is None and self.latest.score > NEAR_MISS and self._failures < RETRIES:
            return True
        waited = time - self.checked_at
        if look_alike(signature, self._signature):
            if missed:  # in the dark, an empty place looks much as it did with the thing
                return waited >= RECHECK
            # Noise may have hidden a taught thing, so an unknown one is tried again, ever more rarely.
            return self.verdict is None and waited >= RECHECK * self._failures / 2
        return missed or waited >= (RECHECK if self.verdict else min(self._failures / 10, RECHECK))

    def add(self, result: Result, time: float, signature: Vectors | None = None) -> None:
        """Take in a crop's result."""
        self.latest, self.checked_at, self._signature, self.is_stale = result, time, signature, False
        self._results.append(result)
        threshold = self._camera.threshold_of(result.label)
        # The crops that bear out this one's label, back to the first that does not. It need not have come first there.
        crops = reversed(self._results) if result.objects else ()
        run = list(takewhile(lambda crop: score_for(result, crop) >= threshold, crops))
        self._failures = 0 if run else self._failures + 1
        own = [crop for crop in run if same_thing(crop, result)]
        self.verdict = max(own, key=lambda crop: crop.score) if len(run) == CROPS else None


def score_for(named: Result, other: Result) -> float:
    """Give the score that another result has for the thing that one names."""
    if other.objects and same_thing(other, named):
        return other.score
    return next((candidate.score for candidate in other.candidates if candidate.label == named.label), 0.0)


def same_thing(one: Result, other: Result) -> bool:
    """Whether two results give one label. Things without labels are told apart by the photos that they match."""
    if one.label != other.label or one.label is not None or not (one.neighbors and other.neighbors):
        return one.label == other.label
    bar = one.neighbors[0].similarity - _SAME_PHOTO
    return other.neighbors[0].image in (near.image for near in one.neighbors if near.similarity >= bar)
