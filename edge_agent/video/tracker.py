"""Multi-object tracking by place and motion alone: constant velocity, and greedy matching."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from edge_agent.recognition.locator import CONFIDENT
from edge_agent.results import Box
from edge_agent.video.detectors import Detection
from edge_agent.video.thresholds import AT_REST, REACH, UNNAMED_GRACE

Point = NDArray[np.float64]
"""Across and down, in fractions of the view."""


def center_of(box: Box) -> Point:
    """Give the middle of a box."""
    return np.array([box[0] + box[2], box[1] + box[3]]) / 2


def size_of(box: Box) -> Point:
    """Give the width and the height of a box."""
    return np.array([box[2] - box[0], box[3] - box[1]]).clip(1e-3)


@dataclass(eq=False)
class Track:
    """One physical thing, with its latest detection and that detection's time."""

    detection: Detection
    seen_at: float
    began_at: float
    origin: Box
    velocity: Point = field(default_factory=lambda: np.zeros(2))

    @property
    def box(self) -> Box:
        """Where it was last seen."""
        return self.detection.box

    @property
    def is_at_rest(self) -> bool:
        """Whether it has been seen twice, and hardly moves."""
        return self.seen_at > self.began_at and bool(np.hypot(*self.velocity / size_of(self.box)) < AT_REST)

    def distance(self, box: Box, time: float, shift: Point) -> float:
        """How far a box is from where this thing should be by now, in place and in size, in units of its size."""
        own, other = size_of(self.box), size_of(box)
        moved = center_of(box) - center_of(self.box)
        guesses = [self.velocity * (time - self.seen_at), shift]  # the camera may have been nudged
        miss = min(np.hypot(*(moved - guess) / np.sqrt(own * other)) for guess in guesses[: 1 + bool(shift.any())])
        return float(miss + np.abs(np.log(own / other)).mean() * 0.75)

    def follow(self, detection: Detection, time: float) -> None:
        """Move on to a detection."""
        if time > self.seen_at:
            velocity = (center_of(detection.box) - center_of(self.box)) / (time - self.seen_at)
            self.velocity += (velocity - self.velocity) * (1 if self.seen_at == self.began_at else 0.5)
        self.detection, self.seen_at = detection, time


class Tracker:
    """Follows detections from look to look. A track that is not seen for `grace` seconds is dropped."""

    def __init__(self, grace: float) -> None:
        self.tracks: list[Track] = []
        self._grace = grace

    def update(self, detections: Sequence[Detection], time: float, shift: Point, named: Container[Track] = ()) -> None:
        """Continue tracks with the nearest detections, and start tracks for the confident ones that are left.

        Greedy matching keeps a good pair together, where an optimal assignment would split it to serve two poor ones.
        """
        pairs = [
            # A track gives way if it is not named or has been missed, and a detection if it is doubtful.
            (distance + (track not in named) / 5 + (time - track.seen_at) / 2 + 1 - detection.confidence, number, place)
            for number, track in enumerate(self.tracks)
            for place, detection in enumerate(detections)
            if (distance := track.distance(detection.box, time, shift)) < REACH * detection.confidence**0.5
        ]
        taken: dict[int, int] = {}
        for _, number, place in sorted(pairs):
            if number not in taken.values() and place not in taken:
                taken[place] = number
        # Things that cross are detected as one. Both go on as predicted, or that box would pull them off their paths.
        coasts = [t in named and not t.is_at_rest and time - t.seen_at < self._grace / 2 for t in self.tracks]
        shared = {place for _, number, place in pairs if coasts[number] and number not in taken.values()}
        for place, number in taken.items():
            if not (place in shared and coasts[number]):
                self.tracks[number].follow(detections[place], time)
        fresh = (found for place, found in enumerate(detections) if place not in taken)
        self.tracks += [Track(found, time, time, found.box) for found in fresh if found.confidence >= CONFIDENT]

    def expire(self, time: float, named: Container[Track]) -> None:
        """Drop the tracks that have not been seen for too long. Only the `named` ones get all of a long grace."""
        limits = {True: self._grace, False: min(self._grace, UNNAMED_GRACE)}
        self.tracks = [t for t in self.tracks if t.seen_at == time or time - t.seen_at < limits[t in named]]
