"""One zone of a camera's view, or all of it: its watcher and line counters, in the coordinates of the whole frame."""

import math
from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from edge_agent.camera_settings import CameraSettings
from edge_agent.errors import FalcnError
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import absolute_box, crop
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.results import WHOLE_FRAME, Box, Change, Sighting, Totals
from edge_agent.video.counting import LineCounter
from edge_agent.video.states import StateWatcher
from edge_agent.video.things import ThingWatcher

_EARLY = 0.03
"""A frame this many seconds before a look is due is taken for it, since frames do not come on the dot."""


class Zone:
    """Watches the camera's area with this `name`."""

    def __init__(self, name: str | None, recognizer: Recognizer, camera: CameraSettings) -> None:
        self.in_view: list[Change] = []
        self.sightings: list[Sighting] = []
        """Those of the last look."""
        self._name, self._recognizer, self._camera = name, recognizer, camera
        self._box = box = camera.areas[name]
        self._watcher = StateWatcher(recognizer, camera, box) if recognizer.states else ThingWatcher(recognizer, camera)
        self._counters: dict[tuple[str, Box], LineCounter] = {}
        self._looked_at = -math.inf

    def use(self, recognizer: Recognizer, camera: CameraSettings) -> bool:
        """Go on with this model and these settings. Gives False if what it has seen so far would not apply to them."""
        if recognizer is not self._recognizer or camera is not self._camera:
            if self._basis(recognizer, camera) != self._basis(self._recognizer, self._camera):
                return False
            self._recognizer, self._camera = recognizer, camera
            self._watcher.use(recognizer, camera)
        return True

    @property
    def is_empty(self) -> bool:
        """Whether it watches for things, and there is nothing like one."""
        return isinstance(self._watcher, ThingWatcher) and self._watcher.is_empty

    def is_due(self, time: float) -> bool:
        """Whether a frame with this time should be looked at."""
        if time < self._looked_at:
            raise FalcnError(f"a frame's time must not go back, as from {self._looked_at:g} to {time:g} seconds")
        return time >= self._looked_at + self._watcher.interval - _EARLY

    def look(self, frame: Image, time: float, totals: Mapping[str, Totals]) -> list[Change]:
        """Give the appearances that began, changed or ended with a frame, and add any crossings to the `totals`."""
        if isinstance(self._watcher, ThingWatcher):
            changes = self._watcher.look(crop(frame, self._box), time)
            sightings = self._watcher.sightings
            self._counters = {
                (name, line): self._counters.get((name, line)) or LineCounter(line, totals[name], time)
                for name, line in self._camera.lines.items()
            }
            for counter in self._counters.values():
                counter.update(self._watcher.tracks, partial(absolute_box, self._box))
        else:
            changes = self._watcher.look(frame, time)
            sightings = [Sighting(change, WHOLE_FRAME) for change in changes if change.type == "new"]
        self.sightings = [
            replace(seen, change=self._in_frame(seen.change), view=absolute_box(self._box, seen.view))
            for seen in sightings
        ]
        self._looked_at, self.in_view = time, list(map(self._in_frame, self._watcher.in_view()))
        return list(map(self._in_frame, changes))

    def followed(self) -> list[Change]:
        """Give what is in view, each with the box where it was last seen."""
        if isinstance(self._watcher, StateWatcher):
            return self.in_view
        return [self._in_frame(replace(report, box=track.box)) for track, report in self._watcher.tracks.items()]

    def end_all(self) -> list[Change]:
        """End every open appearance."""
        return list(map(self._in_frame, self._watcher.end_all()))

    def _basis(self, recognizer: Recognizer, camera: CameraSettings) -> object:
        view = camera.areas.get(self._name), camera.rotate, camera.flip
        return bool(recognizer.states), view, camera.grace, camera.unknown

    def _in_frame(self, change: Change) -> Change:
        box = absolute_box(self._box, change.box)
        result = replace(change.result, objects=[replace(thing, box=box) for thing in change.result.objects])
        return replace(change, result=result, box=box, zone=self._name)
