"""From identified tracks to appearances, each with one `new`, a few `update`s and one `end`."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from edge_agent.camera_settings import CameraSettings
from edge_agent.pictures.boxes import clip_box, containment, iou
from edge_agent.results import WHOLE_FRAME, Box, Change, Result, Sighting
from edge_agent.video.identity import Identity, same_thing, score_for
from edge_agent.video.thresholds import IMPROVEMENT, PART_OF, SAME_PLACE, TOUCHING
from edge_agent.video.tracker import Track


def begin(result: Result, box: Box | None = None) -> Change:
    """Give the `new` of an appearance. Its box is that of the result's thing, unless another is given."""
    return Change("new", str(uuid.uuid4()), result, box or (result.objects[0].box if result.objects else WHOLE_FRAME))


def end(report: Change) -> Change:
    """Give the `end` of an appearance, which repeats its last report."""
    return replace(report, type="end")


def unannounced(result: Result, box: Box, view: Box) -> Sighting:
    """Give the sighting of something that makes no event."""
    return Sighting(begin(replace(result, label=None, objects=[], details={}), box), view, announced=False)


@dataclass
class _Appearance:
    report: Change
    doubted_since: float | None = None
    """Since when its crops have shown something else."""


class Announcer:
    """Gives each named thing one appearance, even if it is tracked twice, as the whole view and as a part of it."""

    def __init__(self, camera: CameraSettings) -> None:
        self.camera = camera
        self._open: dict[Track, _Appearance] = {}

    @property
    def reports(self) -> dict[Track, Change]:
        """The latest report of each open appearance, by its track."""
        return {track: appearance.report for track, appearance in self._open.items()}

    def update(self, identities: Mapping[Track, Identity], time: float) -> list[Change]:
        """Take in the present tracks, and give what has changed: the ends first, then the rest from left to right."""
        gone = [track for track in self._open if track not in identities or self._is_refuted(track, identities, time)]
        changes = [end(self._open.pop(track).report) for track in gone]
        verdicts = {
            track: _placed(verdict, track.box)
            for track, identity in identities.items()
            if track.seen_at == time and (verdict := identity.verdict)
        }
        for track in sorted(verdicts, key=lambda track: -_fit(verdicts[track])):
            if track in self._open:
                changes += self._continue(track, verdicts[track])
            else:
                changes += self._announce(track, verdicts[track], identities, time)
        return sorted(changes, key=lambda change: (change.type != "end", change.box))

    def end_all(self) -> list[Change]:
        """End every appearance."""
        ended, self._open = self._open, {}
        return [end(appearance.report) for appearance in ended.values()]

    def _is_refuted(self, track: Track, identities: Mapping[Track, Identity], time: float) -> bool:
        appearance, latest = self._open[track], identities[track].latest
        if latest is None or self._supports(latest, appearance.report):
            appearance.doubted_since = None
            return False
        if appearance.doubted_since is None:
            appearance.doubted_since = time
        return time - appearance.doubted_since >= self.camera.grace

    def _supports(self, result: Result, report: Change) -> bool:
        return score_for(report.result, result) >= self.camera.leave_of(report.result.label)

    def _continue(self, track: Track, verdict: Result) -> list[Change]:
        appearance = self._open[track]
        report, box = appearance.report, verdict.objects[0].box
        if not self._supports(verdict, report):  # another thing has taken its place
            self._open[track] = _Appearance(begin(verdict))
            return [end(report), self._open[track].report]
        has_moved = track.is_at_rest and iou(box, report.box) < SAME_PLACE and same_thing(verdict, report.result)
        if not has_moved and verdict.score < report.result.score + IMPROVEMENT:
            return []
        appearance.report = Change("update", report.id, verdict, box)
        return [appearance.report]

    def _announce(
        self, track: Track, verdict: Result, identities: Mapping[Track, Identity], time: float
    ) -> list[Change]:
        """A track that shares its place with open appearances must show the thing better than they do."""
        # If the whole view looks like that thing too, however doubtfully, then boxes that touch are its sides.
        views = (known.latest for other, known in identities.items() if other.box == WHOLE_FRAME)
        nested = TOUCHING if any(view and same_thing(view, verdict) for view in views) else PART_OF
        reports = self.reports.items()
        rivals = [other for other, report in reports if _compete(track, verdict, other, report.result, nested)]
        present = (rival for rival in rivals if rival.seen_at == time and self._open[rival].doubted_since is None)
        if any(
            _fit(verdict) <= _fit(identities[rival].verdict or self._open[rival].report.result) for rival in present
        ):
            return []
        if identities[track].checked_at < time:  # its verdict may speak of a thing that has left since
            identities[track].is_stale = True
            return []
        if heir := next((rival for rival in rivals if self._supports(verdict, self._open[rival].report)), None):
            self._open[track] = _Appearance(self._open.pop(heir).report)
            return self._continue(track, verdict)
        ended = [end(self._open.pop(rival).report) for rival in rivals]
        self._open[track] = _Appearance(begin(verdict))
        return [*ended, self._open[track].report]


def _fit(result: Result) -> float:
    """How like a gallery photo the crop is. Scores are too near 1 to tell."""
    return result.neighbors[0].similarity if result.neighbors else 0.0


def _compete(track: Track, result: Result, other: Track, other_result: Result, nested: float) -> bool:
    if WHOLE_FRAME in (track.box, other.box) or iou(track.box, other.box) >= SAME_PLACE:
        return True
    return same_thing(result, other_result) and containment(track.box, other.box) >= nested


def _placed(result: Result, box: Box) -> Result:
    return replace(result, objects=[replace(result.objects[0], box=clip_box(*box))])
