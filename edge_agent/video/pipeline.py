"""The video pipeline, which holds all state about a camera's earlier frames. The recognizer holds none."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from edge_agent.camera_settings import CameraSettings
from edge_agent.errors import FalcnError
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import absolute_box, crop
from edge_agent.recognition.merging import about
from edge_agent.recognition.recognizer import Recognizer, check_frame
from edge_agent.results import Box, Change, Result, Totals
from edge_agent.video.appearances import begin, end
from edge_agent.video.counting import LineCounter
from edge_agent.video.states import StateWatcher
from edge_agent.video.things import ThingWatcher

_EARLY = 0.03
"""A frame this many seconds before a look is due is taken for it, since frames do not come on the dot."""


class Pipeline:
    """Turns one camera's frames into events. It takes the keys of a `[[camera]]` table that concern recognition.

    >>> pipeline = Pipeline(Recognizer.load("shop.falcn"), grace=3)
    >>> for change in pipeline.process(frame, time.monotonic()):
    ...     print(change.type, change.result.label)
    """

    def __init__(self, recognizer: Recognizer, **settings: Any) -> None:
        try:
            self._camera = msgspec.convert({"source": ""} | settings, CameraSettings)
        except msgspec.ValidationError as error:
            raise FalcnError(f"the pipeline's settings are wrong: {error}") from error
        self.recognizer = recognizer
        """Set it to go on with another model."""
        self.totals: dict[str, Totals] = {name: {} for name in self._camera.lines}
        """The crossings of each line, by label and direction."""
        self.looks = 0
        """How many times a frame, or a zone of one, has been looked at."""
        self._zones: dict[str | None, _Zone] = {}
        self._pending: list[Change] = []
        """What earlier zones have given for this frame. It outlasts a model that fails on a later one."""

    @property
    def counts(self) -> dict[str, int]:
        """How many things of each label are in view."""
        return count_labels(self.in_view())

    def process(self, frame: Image, time: float | None) -> list[Change]:
        """Take in the next BGR frame and its time in seconds, and give the appearances that began, changed or ended.

        With None for a time, the picture stands alone: its appearances begin and end with it.
        """
        check_frame(frame)
        if time is None:
            return [change for zone, result in self.recognize(frame).items() for change in self._alone(zone, result)]
        for name, box in self._camera.areas.items():
            zone = self._zones.get(name)
            if zone and not zone.use(self.recognizer):
                self._pending += self._zones.pop(name).end_all()
            if name not in self._zones:
                zone = self._zones[name] = _Zone(name, box, self.recognizer, self._camera, self.totals)
            if zone and zone.is_due(time):
                self.looks += 1
                self._pending += zone.look(frame, time)
        changes, self._pending = self._pending, []
        return changes

    def recognize(self, frame: Image) -> dict[str | None, Result]:
        """Recognise one picture by itself, and give each zone's result, with boxes in fractions of the picture."""
        self.looks += len(areas := self._camera.areas)
        threshold = self._camera.threshold
        return {name: self.recognizer.recognize_zone(frame, box, threshold) for name, box in areas.items()}

    def end_all(self) -> list[Change]:
        """End every open appearance, because the stream is over, and give those `end` changes."""
        zones, pending, self._zones, self._pending = self._zones, self._pending, {}, []
        return pending + [change for zone in zones.values() for change in zone.end_all()]

    def in_view(self) -> list[Change]:
        """Give the latest change of each recognised thing that is still in view."""
        return [change for zone in self._zones.values() for change in zone.in_view]

    def _alone(self, zone: str | None, result: Result) -> list[Change]:
        results = [about(thing, result) for thing in result.objects] or ([result] if self._camera.unknown else [])
        whole = None if result.objects else self._camera.areas[zone]
        begun = [replace(begin(result, whole), zone=zone) for result in results]
        return begun + list(map(end, begun))


def count_labels(reports: Iterable[Change]) -> dict[str, int]:
    """Give how many of the reports have each label."""
    return dict(Counter(report.result.label for report in reports if report.result.label))


class _Zone:
    """One zone's watcher and line counters, in the coordinates of the whole frame."""

    def __init__(
        self, name: str | None, box: Box, recognizer: Recognizer, camera: CameraSettings, totals: dict[str, Totals]
    ) -> None:
        self.in_view: list[Change] = []
        self._name, self._box, self._recognizer = name, box, recognizer
        self._watcher = StateWatcher(recognizer, camera, box) if recognizer.states else ThingWatcher(recognizer, camera)
        self._counters = [LineCounter(line, totals[name]) for name, line in camera.lines.items()]
        self._looked_at = -math.inf

    def use(self, recognizer: Recognizer) -> bool:
        """Go on with this model. Gives False if it cannot, because one is of states and the other of things."""
        if recognizer is not self._recognizer:
            if bool(recognizer.states) != bool(self._recognizer.states):
                return False
            self._recognizer = recognizer
            self._watcher.use(recognizer)
        return True

    def is_due(self, time: float) -> bool:
        if time < self._looked_at:
            raise FalcnError(f"a frame's time must not go back, as from {self._looked_at:g} to {time:g} seconds")
        return time >= self._looked_at + self._watcher.interval - _EARLY

    def look(self, frame: Image, time: float) -> list[Change]:
        if isinstance(self._watcher, ThingWatcher):
            changes = self._watcher.look(crop(frame, self._box), time)
            for counter in self._counters:
                counter.update(self._watcher.tracks, partial(absolute_box, self._box))
        else:
            changes = self._watcher.look(frame, time)
        self._looked_at, self.in_view = time, list(map(self._in_frame, self._watcher.in_view()))
        return list(map(self._in_frame, changes))

    def end_all(self) -> list[Change]:
        return list(map(self._in_frame, self._watcher.end_all()))

    def _in_frame(self, change: Change) -> Change:
        box = absolute_box(self._box, change.box)
        result = replace(change.result, objects=[replace(thing, box=box) for thing in change.result.objects])
        return replace(change, result=result, box=box, zone=self._name)
