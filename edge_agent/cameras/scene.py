"""All that is remembered of one camera's earlier frames. The recognizer below it remembers nothing."""

from typing import NamedTuple

from msgspec.structs import replace

from edge_agent.cameras.frames import Frame
from edge_agent.cameras.motion import MotionDetector
from edge_agent.cameras.settings import CameraSettings
from edge_agent.cameras.stacking import Stack
from edge_agent.events.tracker import Change, Tracker, single_picture
from edge_agent.foreground.watch import Foreground
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import crop, within
from edge_agent.recognizer import Recognizer
from edge_agent.results import WHOLE_FRAME, Box, Result

_SETTLE_SECONDS, _SETTLE_FRAMES = 1.5, 8
"""After a change, frames are recognised until both have passed: long enough for the evidence to settle."""
_REFRESH_SECONDS = 2.0
"""A still scene is looked at this often, in case a change was too faint to notice."""


class ZoneChange(NamedTuple):
    zone: str | None
    change: Change


class Scene:
    """Frames in, changes to appearances out. Each zone is watched by itself; without zones, the whole frame is one."""

    def __init__(self, camera: CameraSettings) -> None:
        self._views = {name: _View(box, camera) for name, box in zones_of(camera).items()}

    @property
    def looks(self) -> int:
        """How many frames have been recognised."""
        return sum(view.looks for view in self._views.values())

    def see(self, frame: Frame, recognizer: Recognizer) -> list[ZoneChange]:
        return [
            ZoneChange(zone, change) for zone, view in self._views.items() for change in view.see(frame, recognizer)
        ]

    def end_all(self) -> list[ZoneChange]:
        return [ZoneChange(zone, change) for zone, view in self._views.items() for change in view.end_all()]

    def in_view(self) -> list[ZoneChange]:
        return [ZoneChange(zone, change) for zone, view in self._views.items() for change in view.tracker.in_view()]


class _View:
    def __init__(self, box: Box, camera: CameraSettings) -> None:
        self.tracker = Tracker(camera.threshold, camera.leave, camera.grace, camera.unknown)
        self.looks = 0
        self._box, self._camera = box, camera
        self._motion, self._stack = MotionDetector(), Stack()
        self._model_id: str | None = None
        self._foreground: Foreground | None = None
        self._awake_until, self._frames_owed = 0.0, 0
        self._looked_at = 0.0

    def see(self, frame: Frame, recognizer: Recognizer) -> list[Change]:
        image = crop(frame.image, self._box)
        if frame.name is not None:
            self.looks += 1
            result = placed(recognizer.recognize(image, threshold=self._camera.threshold), self._box)
            return single_picture(result, report_unknown=self._camera.unknown)
        moving = self._motion.changed(image)
        if moving or recognizer.model_id != self._model_id:
            self._model_id = recognizer.model_id
            self._wake(frame.time)
        awake = frame.time < self._awake_until or self._frames_owed > 0
        if not awake and frame.time < self._looked_at + _REFRESH_SECONDS:
            return self.tracker.observe(frame.time, None)
        result = self._look(self._stack.add(image, moving=moving), frame.time, recognizer)
        self._frames_owed -= 1
        if (self._foreground and self._foreground.busy) or (not awake and self._is_surprising(result)):
            self._wake(frame.time)
        return self.tracker.observe(frame.time, result, moving=moving)

    def end_all(self) -> list[Change]:
        self._model_id = None  # so that the next frame is looked at afresh
        return self.tracker.end_all()

    def _wake(self, time: float) -> None:
        self._awake_until, self._frames_owed = time + _SETTLE_SECONDS, _SETTLE_FRAMES

    def _look(self, image: Image, time: float, recognizer: Recognizer) -> Result:
        self.looks += 1
        self._looked_at = time
        if not (self._camera.foreground and recognizer.labels):
            self._foreground = None
            return placed(recognizer.recognize_view(image, self._camera.leave), self._box)
        self._foreground = self._foreground or Foreground(recognizer, image, self._camera.leave)
        return placed(self._foreground.look(image, time, recognizer), self._box)

    def _is_surprising(self, result: Result) -> bool:
        believed = {change.result.label for change in self.tracker.in_view()}
        clear = {thing.label for thing in result.objects if thing.score >= self._camera.threshold}
        return not clear <= believed <= {thing.label for thing in result.objects}


def zones_of(camera: CameraSettings) -> dict[str | None, Box]:
    return {name: box for name, box in camera.zones.items()} or {None: WHOLE_FRAME}  # noqa: C416 - widens the keys


def placed(result: Result, zone: Box) -> Result:
    """A zone's result, with its boxes in fractions of the whole frame."""
    return replace(result, objects=[replace(thing, box=within(zone, thing.box)) for thing in result.objects])
