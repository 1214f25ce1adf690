"""Trying keypoints on simulated shots: whether they are worth their time, and how much evidence makes a match."""

import math
from collections.abc import Container, Iterable, Sequence

import numpy as np

from edge_agent.keypoints.matcher import LEAST_EVIDENCE, KeypointMatcher
from edge_agent.modelfile.manifest import Scale
from edge_agent.pictures import Image
from edge_agent.pictures.resizing import fit_within
from trainer.training.keypoints.references import trim_margins
from trainer.training.keypoints.simulation import FRAME, paste_in_clutter, simulate_camera

_MOST_THRESHOLD = 6.0
"""A photo that fits with more evidence is truly in the picture, under whatever label: no stranger, but a duplicate."""
_SPREAD = 0.5


def shots(photo: Image, count: int, seed: Sequence[int]) -> Iterable[Image]:
    """Simulate `count` camera frames of the photo in clutter. Every second one has a camera fault."""
    rng, thing = np.random.default_rng(seed), trim_margins(fit_within(photo, FRAME[0]))
    return (simulate_camera(paste_in_clutter(thing, rng), rng, corrupted=turn % 2 == 1) for turn in range(count))


def best_match(matcher: KeypointMatcher, frame: Image, without: Container[int] = ()) -> tuple[int, float]:
    """Give the number of the photo that matches a frame best, and its evidence, or -1 and 0."""
    first = next(matcher.find(frame, without), None)
    return (first[0].photo, first[0].alignment.evidence) if first else (-1, 0.0)


def keypoint_scale(kinds_of_stranger: Iterable[Sequence[float]], rate: float) -> Scale:
    """Calibrate the scale of the log evidence, so that at most `rate` of each kind of stranger's evidence passes."""
    passed = [float(np.quantile(evidence, 1 - rate)) for evidence in kinds_of_stranger if len(evidence)]
    return Scale(math.log(min(max([LEAST_EVIDENCE, *passed]), _MOST_THRESHOLD)), _SPREAD)
