"""Counting the things that cross a line, by label and direction.

          A
          |       Seen on the picture, a line from A down to B is crossed
---- in --+->     `in` from left to right, and
<-- out --+--     `out` from right to left.
          B
"""

from collections.abc import Callable, Mapping
from weakref import WeakKeyDictionary

import numpy as np

from edge_agent.results import Box, Change, Totals
from edge_agent.video.tracker import Point, Track, center_of, size_of

_CLEAR = 0.15
"""A thing is on one side once its centre is this share of its size from the line, so that jitter crosses nothing."""


class LineCounter:
    """Adds each crossing of the line from (x1, y1) to (x2, y2) to `totals`, which is by label and direction.

    A thing that was in view before the time `since` has been counted so far by the line that this one replaces.
    """

    def __init__(self, line: Box, totals: Totals, since: float = 0.0) -> None:
        self._since = since
        self._start, self._along, self._totals = np.array(line[:2]), np.subtract(line[2:], line[:2]), totals
        self._by_track = WeakKeyDictionary[Track, Point]()
        self._by_id: dict[str, Point] = {}
        """Where each was last clear of the line. A track may be named again, and an appearance may change its track."""

    def update(self, tracks: Mapping[Track, Change], to_frame: Callable[[Box], Box]) -> None:
        """Take in the named things. One that crossed before it was named is counted now."""
        by_id, self._by_id = self._by_id, {}
        for track, report in tracks.items():
            box = to_frame(track.box)
            first = center_of(to_frame(track.origin) if track.began_at >= self._since else box)
            before, now = by_id.get(report.id, self._by_track.get(track, first)), center_of(box)
            sides = [_cross(point - self._start, self._along) for point in (before, now)]
            is_clear = abs(sides[1]) > _CLEAR * np.abs(size_of(box) * self._along[::-1]).sum()
            self._by_id[report.id] = self._by_track[track] = now if is_clear else before
            if is_clear and (sides[0] > 0) != (sides[1] > 0):
                meeting = before + (now - before) * sides[0] / (sides[0] - sides[1])
                if 0 <= (meeting - self._start) @ self._along <= self._along @ self._along:
                    counts = self._totals.setdefault(report.result.label or "", {"in": 0, "out": 0})
                    counts["in" if sides[1] > 0 else "out"] += 1


def _cross(one: Point, other: Point) -> float:
    return float(one[0] * other[1] - one[1] * other[0])
