"""Tracking: turns noisy results into appearances, each with one `new`, a few `update`s and one `end`."""

import math
import uuid
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from edge_agent.pictures.boxes import iou
from edge_agent.results import Box, Candidate, EventType, Result, Thing, logit
from edge_agent.video.smoothing import PRIOR, ScoreAverage, smoothing_factor

_IMPROVEMENT = 0.1
"""An update needs a score this much above the last one reported."""
_LEAD = 1.0
"""The log odds by which a label must lead to take a place from one that has it."""
_SAME_PLACE = 0.5
_AT_REST, _REST_FRAMES = 0.8, 6
"""A thing is at rest once its box has overlapped one place this much in so many frames."""
_SAME_PHOTO = 0.1
_UNKNOWN_SECONDS = 1.0


class Change(NamedTuple):
    """A step in an appearance. The result is about that one thing; for an unknown one, it has no objects."""

    type: EventType
    id: str
    result: Result


@dataclass(eq=False)
class _Track:
    """One label in one place. It is an appearance from the moment it has a `report`."""

    thing: Thing
    result: Result
    """The latest in which `thing` was."""
    evidence: ScoreAverage
    frame_score: float = 0.0
    report: Change | None = None
    missed_since: float | None = None
    resting: list[Box] = field(default_factory=list)
    """Its boxes since it last moved."""

    def follow(self, thing: Thing, result: Result) -> None:
        self.thing, self.result, self.frame_score = thing, result, thing.score
        still = self.resting and iou(self.resting[0], thing.box) >= _AT_REST
        self.resting = [*self.resting, thing.box][:_REST_FRAMES] if still else [thing.box]

    def rests_elsewhere(self, report: Change) -> bool:
        return len(self.resting) == _REST_FRAMES and iou(self.thing.box, report.result.objects[0].box) < _SAME_PLACE


@dataclass
class Tracker:
    """Follows the things in one view. It knows no clock: times are seconds on any scale that only rises.

    A thing enters when its evidence passes `threshold`, and leaves after `grace` seconds under `leave_threshold`. Give
    it results made with `leave_threshold`, so that weak sightings add up too.
    """

    threshold: float
    leave_threshold: float
    grace: float
    report_unknown: bool = False
    _tracks: list[_Track] = field(default_factory=list)
    _time: float | None = None
    _unknown: Change | None = None
    _unknown_motion: tuple[float, float] | None = None
    """From when to when the picture has kept changing with nothing known in it."""

    def observe(self, time: float, result: Result | None, *, moving: bool = False) -> list[Change]:
        """Take in a frame's result, or None for a frame like the one before, in which only time passes."""
        share = smoothing_factor(time - self._time if self._time is not None else 0.0)
        self._time = time
        changes = []
        if result is not None:
            self._weigh(result, share)
            for track in sorted(self._tracks, key=lambda track: -track.evidence.level):
                changes += self._advance(track)
        changes = self._expire(time) + changes
        return self._follow_unknown(time, result, moving=moving) + changes if self.report_unknown else changes

    def end_all(self) -> list[Change]:
        """End every appearance, because the camera has no more to say."""
        reports = [*(track.report for track in self._tracks), self._unknown]
        self._tracks, self._unknown, self._unknown_motion = [], None, None
        return [report._replace(type="end") for report in reports if report]

    def in_view(self) -> list[Change]:
        """The latest report of each recognised thing, less those whose place another has taken."""
        return [
            track.report
            for track in self._tracks
            if track.report
            and not (
                track.missed_since is not None
                and any(rival.report and rival.missed_since is None for rival in self._rivals(track))
            )
        ]

    def _weigh(self, result: Result, share: float) -> None:
        """Give each track this frame's score for it, and start tracks for things that have none."""
        things, unmatched = list(result.objects), list(self._tracks)
        pairs = [(track, thing) for track in self._tracks for thing in things if _same_kind(track, thing, result)]
        for track, thing in sorted(pairs, key=lambda pair: math.dist(pair[0].thing.box, pair[1].box)):
            if track in unmatched and thing in things:
                unmatched.remove(track)
                things.remove(thing)
                track.follow(thing, result)
        for track in unmatched:
            track.frame_score = _runner_up_score(track.thing, result)
        self._tracks += [_Track(thing, result, ScoreAverage(self.threshold), thing.score) for thing in things]
        for track in self._tracks:
            track.evidence.add(track.frame_score, share)

    def _advance(self, track: _Track) -> list[Change]:
        level, score = track.evidence.level, track.evidence.score
        rivals = self._rivals(track)
        if level < 0 or any(rival.evidence.level > level for rival in rivals):
            return []
        if track.report:
            is_news = _improves(score, track.report) or track.rests_elsewhere(track.report)
            return [_report(track, "update", track.report.id)] if is_news else []
        holders = [rival for rival in rivals if rival.report and not self._is_faint(rival)]
        if any(level < holder.evidence.level + _LEAD for holder in holders):
            return []
        for holder in holders:
            # The old label fits as well as it did, so the thing is the same and only our answer has changed.
            if holder.report and holder.frame_score >= self.leave_threshold and _improves(score, holder.report):
                appearance, holder.report = holder.report.id, None
                return [_report(track, "update", appearance)]
        return [_report(track, "new", str(uuid.uuid4()))]

    def _expire(self, time: float) -> list[Change]:
        ended = []
        for track in list(self._tracks):
            if not track.report:
                if track.evidence.level < PRIOR + 0.1 and track.frame_score < self.leave_threshold:
                    self._tracks.remove(track)
            elif not self._is_missed(track):
                track.missed_since = None
            elif track.missed_since is None and self.grace > 0:
                track.missed_since = time
            elif track.missed_since is None or time - track.missed_since >= self.grace:
                self._tracks.remove(track)
                ended.append(track.report._replace(type="end"))
        return ended

    def _is_faint(self, track: _Track) -> bool:
        return track.evidence.level < logit(self.leave_threshold) - logit(self.threshold)

    def _is_missed(self, track: _Track) -> bool:
        beaten = (rival.report and rival.evidence.level > track.evidence.level for rival in self._rivals(track))
        return self._is_faint(track) or any(beaten)

    def _rivals(self, track: _Track) -> list[_Track]:
        others = (other for other in self._tracks if other is not track)
        return [other for other in others if iou(other.thing.box, track.thing.box) >= _SAME_PLACE]

    def _follow_unknown(self, time: float, result: Result | None, *, moving: bool) -> list[Change]:
        """An unknown appearance is a picture that changes and then shows nothing known, until it comes to rest."""
        known = any(track.report for track in self._tracks)
        if moving and not known:
            self._unknown_motion = (self._unknown_motion[0] if self._unknown_motion else time, time)
        if not self._unknown_motion:
            return []
        began, last = self._unknown_motion
        if known or (self._unknown and not moving and time - last >= self.grace):
            ended, self._unknown, self._unknown_motion = self._unknown, None, None
            return [ended._replace(type="end")] if ended else []
        if result and not self._unknown and time - began >= _UNKNOWN_SECONDS:
            self._unknown = Change("new", str(uuid.uuid4()), replace(result, label=None, objects=[], details={}))
            return [self._unknown]
        return []


def single_picture(result: Result, *, report_unknown: bool) -> list[Change]:
    """The appearances in a picture that stands alone. Each begins and ends with it."""
    results = [_about(thing, result) for thing in result.objects] or ([result] if report_unknown else [])
    begun = [Change("new", str(uuid.uuid4()), result) for result in results]
    return begun + [change._replace(type="end") for change in begun]


def _report(track: _Track, kind: EventType, appearance: str) -> Change:
    thing = replace(track.thing, score=round(track.evidence.score, 4))
    track.report = Change(kind, appearance, _about(thing, track.result))
    return track.report


def _improves(score: float, report: Change) -> bool:
    return score >= report.result.score + _IMPROVEMENT


def _about(thing: Thing, result: Result) -> Result:
    """The result with one thing put first, at its own score, and the other things left out."""
    leads = thing.label == result.label
    others = [candidate for candidate in result.candidates if leads and candidate.label != thing.label]
    candidates = [Candidate(thing.label, thing.score)] if thing.label is not None else []
    return replace(
        result,
        label=thing.label,
        score=thing.score,
        candidates=candidates + [Candidate(other.label, min(other.score, thing.score)) for other in others],
        neighbors=[neighbor for neighbor in result.neighbors if leads or neighbor.label == thing.label],
        objects=[replace(thing, details={})],
        details=thing.details,
    )


def _same_kind(track: _Track, thing: Thing, result: Result) -> bool:
    """Things without labels are told apart by the photos that they match."""
    if track.thing.label != thing.label:
        return False
    if thing.label is not None or not result.neighbors or not track.result.neighbors:
        return True
    bar = result.neighbors[0].similarity - _SAME_PHOTO
    return track.result.neighbors[0].image in (near.image for near in result.neighbors if near.similarity >= bar)


def _runner_up_score(thing: Thing, result: Result) -> float:
    """The score of a label that did not win this frame. Candidates speak only of the best thing's place."""
    if result.objects and iou(result.objects[0].box, thing.box) < _SAME_PLACE:
        return 0.0
    return next((candidate.score for candidate in result.candidates if candidate.label == thing.label), 0.0)
