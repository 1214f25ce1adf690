"""The video pipeline, which holds all state about a camera's earlier frames. The recognizer holds none."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from edge_agent.camera_settings import CameraSettings
from edge_agent.errors import FalcnError
from edge_agent.pictures import Image
from edge_agent.recognition.merging import about, held_to
from edge_agent.recognition.recognizer import Recognizer, check_frame
from edge_agent.recognition.regions import view_of
from edge_agent.results import Change, Result, Sighting, Totals
from edge_agent.video.appearances import begin, end
from edge_agent.video.zone import Zone


class Pipeline:
    """Turns one camera's frames into events. It takes the keys of a `[[camera]]` table that concern recognition.

    >>> pipeline = Pipeline(Recognizer.load("shop.falcn"), grace=3)
    >>> for change in pipeline.process(frame, time.monotonic()):
    ...     print(change.type, change.result.label)
    """

    def __init__(self, recognizer: Recognizer, **settings: Any) -> None:
        self.recognizer = recognizer
        """Set it to go on with another model."""
        self.totals: dict[str, Totals] = {}
        """The crossings of each line, by label and direction."""
        self.configure(**settings)
        self.looks = 0
        """How many times a frame, or a zone of one, has been looked at."""
        self.sightings: list[Sighting] = []
        """What the last frame has announced or left unnamed, with the part of it that each was judged by."""
        self._zones: dict[str | None, Zone] = {}
        self._pending: list[Change] = []
        """What earlier zones have given for this frame. It outlasts a model that fails on a later one."""

    @property
    def counts(self) -> dict[str, int]:
        """How many things of each label are in view."""
        return count_labels(self.in_view())

    @property
    def empty_zones(self) -> list[str | None]:
        """The zones, or None for the whole frame, in which nothing is like a taught thing."""
        return [name for name, zone in self._zones.items() if zone.is_empty]

    def configure(self, **settings: Any) -> None:
        """Go on with these settings in place of all earlier ones. A zone whose view changes ends its appearances."""
        try:
            self._camera = msgspec.convert({"source": ""} | settings, CameraSettings)
        except msgspec.ValidationError as error:
            raise FalcnError(f"the pipeline's settings are wrong: {error}") from error
        self.totals = {name: self.totals.get(name, {}) for name in self._camera.lines}

    def process(self, frame: Image, time: float | None) -> list[Change]:
        """Take in the next BGR frame and its time in seconds, and give the appearances that began, changed or ended.

        With None for a time, the picture stands alone: its appearances begin and end with it.
        """
        check_frame(frame)
        self.sightings = []
        if time is None:
            results = self.recognize(frame).items()
            return [change for zone, result in results for change in self._alone(frame, zone, result)]
        for name in [name for name, zone in self._zones.items() if not zone.use(self.recognizer, self._camera)]:
            self._pending += self._zones.pop(name).end_all()
        for name in self._camera.areas:
            if name not in self._zones:
                self._zones[name] = Zone(name, self.recognizer, self._camera)
            if self._zones[name].is_due(time):
                self.looks += 1
                self._pending += self._zones[name].look(frame, time, self.totals)
                self.sightings += self._zones[name].sightings
        changes, self._pending = self._pending, []
        return changes

    def recognize(self, frame: Image) -> dict[str | None, Result]:
        """Recognise one picture by itself, and give each zone's result, with boxes in fractions of the picture."""
        self.looks += len(areas := self._camera.areas)
        lowest, own = self._camera.lowest_threshold, self._camera.threshold_of
        return {name: held_to(own, self.recognizer.recognize_zone(frame, box, lowest)) for name, box in areas.items()}

    def end_all(self) -> list[Change]:
        """End every open appearance, because the stream is over, and give those `end` changes."""
        zones, pending, self._zones, self._pending = self._zones, self._pending, {}, []
        return pending + [change for zone in zones.values() for change in zone.end_all()]

    def in_view(self) -> list[Change]:
        """Give the latest change of each recognised thing that is still in view."""
        return [change for zone in self._zones.values() for change in zone.in_view]

    def followed(self) -> list[Change]:
        """Give the same, each with the box where its thing was last seen in place of the one last reported."""
        return [change for zone in self._zones.values() for change in zone.followed()]

    def _alone(self, frame: Image, zone: str | None, result: Result) -> list[Change]:
        whole, framing = self._camera.areas[zone], self.recognizer.framing
        begun = [replace(begin(about(thing, result)), zone=zone) for thing in result.objects]
        for change in begun:
            is_whole = change.box == whole or self.recognizer.states
            self.sightings.append(Sighting(change, whole if is_whole else view_of(change.box, frame, framing)))
        if not begun:
            unknown = replace(begin(result, whole), zone=zone)
            self.sightings.append(Sighting(unknown, whole, announced=self._camera.unknown))
            begun = [unknown] * self._camera.unknown
        return begun + list(map(end, begun))


def count_labels(reports: Iterable[Change]) -> dict[str, int]:
    """Give how many of the reports have each label."""
    return dict(Counter(report.result.label for report in reports if report.result.label))
