"""Appearances of untaught things: changed regions that no label accounts for."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from edge_agent.pictures import Image
from edge_agent.pictures.boxes import containment
from edge_agent.pictures.masks import Region
from edge_agent.results import Box, Change, Result
from edge_agent.video.appearances import begin, end
from edge_agent.video.detectors import Detection
from edge_agent.video.thresholds import SAME_PLACE, SMALLEST_UNKNOWN, UNKNOWN_AFTER
from edge_agent.video.tracker import Track, Tracker, size_of


class UnknownThings:
    """Follows the regions that stay unnamed, and gives each an appearance with a box and no objects."""

    def __init__(self, grace: float) -> None:
        self._tracker = Tracker(grace)
        self._reports: dict[Track, Change] = {}

    def update(
        self,
        image: Image,
        time: float,
        regions: Sequence[Region],
        named: Sequence[Box],
        recognize: Callable[[Detection], Result],
    ) -> list[Change]:
        """Take in a look's regions and the boxes of its named things, and give what has changed."""

        def is_named(box: Box) -> bool:
            return any(containment(box, known) >= SAME_PLACE for known in named)

        least = SMALLEST_UNKNOWN * min(image.shape[:2]) / np.array(image.shape[1::-1])
        found = [Detection(r.box) for r in regions if (size_of(r.box) >= least).all() and not is_named(r.box)]
        tracker = self._tracker
        tracker.update(found, time, np.zeros(2))
        tracker.expire(time, self._reports)
        tracker.tracks = [track for track in tracker.tracks if not is_named(track.box)]
        changes = [end(self._reports.pop(track)) for track in list(self._reports) if track not in tracker.tracks]
        for track in tracker.tracks:
            # A region's outline jumps as it splits and merges, and that must not make it a second thing.
            is_part = any(containment(track.box, other.box) >= SAME_PLACE for other in self._reports)
            if not is_part and track not in self._reports and track.seen_at == time >= track.began_at + UNKNOWN_AFTER:
                result = replace(recognize(track.detection), label=None, objects=[], details={})
                self._reports[track] = begin(result, track.box)
                changes.append(self._reports[track])
        return changes

    def end_all(self) -> list[Change]:
        """End every appearance."""
        ended, self._reports, self._tracker.tracks = self._reports, {}, []
        return list(map(end, ended.values()))
