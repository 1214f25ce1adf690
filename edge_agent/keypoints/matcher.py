"""Keypoint matching: from a frame to the reference photos that lie in it."""

from collections.abc import Container, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from edge_agent.keypoints.detection import Pyramid, detect
from edge_agent.keypoints.geometry import Alignment, align
from edge_agent.keypoints.index import KeypointIndex, KeypointTable
from edge_agent.pictures import Image

LEAST_EVIDENCE = 1.5
"""Chance alone hardly ever gives an alignment this much."""
MOST_THINGS = 12

_FRAME_PYRAMID = Pyramid(pixels=480 * 360, most=640, levels=4, step=1.41)
_CHECKED = 4
_RIVAL_SHARE = 0.6
"""Once a reference is placed, only those with this share of its votes are checked as well."""
_LEAST_VOTES = 2.2
"""What is left of a frame after a find is searched on only for a reference with this many."""


class Match(NamedTuple):
    """A gallery photo's number, and where it lies in the frame."""

    photo: int
    alignment: Alignment


class KeypointMatcher:
    """Finds reference photos in frames by voting and geometric verification. It is stateless and thread-safe."""

    def __init__(self, table: KeypointTable) -> None:
        self._index = KeypointIndex(table)

    def find(self, frame: Image, without: Container[int] = ()) -> Iterator[list[Match]]:
        """For each place in the frame in turn, yield the photos that match there, best first.

        The photos numbered in `without` are ignored. The last place may hold only chance matches.
        """
        seen = detect(frame, _FRAME_PYRAMID)
        all_votes, free = self._index.vote(seen), np.ones(len(seen.positions), bool)
        for turn in range(MOST_THINGS):
            ranked = ((self._index.entries[number], votes) for number, votes in all_votes.ranking(free))
            matches, needed, left = [], _LEAST_VOTES if turn else 0.0, seen.select(free)
            for entry, votes in islice((pair for pair in ranked if pair[0].photo not in without), _CHECKED):
                if votes <= needed:
                    break
                if alignment := align(entry.reference, left, frame):
                    matches.append(Match(entry.photo, alignment))
                    if alignment.evidence >= LEAST_EVIDENCE:
                        needed = max(needed, _RIVAL_SHARE * votes)
            if not matches:
                return
            matches.sort(key=lambda match: -match.alignment.evidence)
            yield matches
            if matches[0].alignment.evidence < LEAST_EVIDENCE:
                return
            free &= ~matches[0].alignment.covers(seen.positions)
