"""One zone of a camera, from its frames to the changes of its tracks."""

from msgspec.structs import replace

from edge_agent.camera_settings import CameraSettings
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import absolute_box, crop
from edge_agent.pictures.frames import Frame
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.results import Box, Result
from edge_agent.video.averaging import FrameAverager
from edge_agent.video.foreground import ForegroundDetector
from edge_agent.video.motion import MotionDetector
from edge_agent.video.tracker import Change, Tracker, single_picture

_SETTLE_SECONDS, _SETTLE_FRAMES = 1.5, 8
"""After a change, frames are recognised until both have passed: long enough for the evidence to settle."""
_REFRESH_SECONDS = 2.0
"""A still scene is looked at this often, in case a change was too faint to notice."""


class ZonePipeline:
    """Motion gating, recognition and tracking for one zone of a camera."""

    def __init__(self, box: Box, camera: CameraSettings) -> None:
        self.tracker = Tracker(camera.threshold, camera.leave, camera.grace, camera.unknown)
        self.recognitions = 0
        self._box, self._camera = box, camera
        self._motion, self._averager = MotionDetector(), FrameAverager()
        self._model_id: str | None = None
        self._foreground: ForegroundDetector | None = None
        self._awake_until, self._frames_owed = 0.0, 0
        self._looked_at = 0.0

    def process(self, frame: Frame, recognizer: Recognizer) -> list[Change]:
        """Take in the next frame, and give the changes to this zone's appearances."""
        image = crop(frame.image, self._box)
        if frame.name is not None:
            self.recognitions += 1
            result = in_frame_coordinates(recognizer.recognize(image, threshold=self._camera.threshold), self._box)
            return single_picture(result, report_unknown=self._camera.unknown)
        moving = self._motion.changed(image)
        if moving or recognizer.model_id != self._model_id:
            self._model_id = recognizer.model_id
            self._wake(frame.time)
        awake = frame.time < self._awake_until or self._frames_owed > 0
        if not awake and frame.time < self._looked_at + _REFRESH_SECONDS:
            return self.tracker.observe(frame.time, None)
        result = self._look(self._averager.add(image, moving=moving), frame.time, recognizer)
        self._frames_owed -= 1
        if (self._foreground and self._foreground.busy) or (not awake and self._is_surprising(result)):
            self._wake(frame.time)
        return self.tracker.observe(frame.time, result, moving=moving)

    def end_all(self) -> list[Change]:
        """End every open appearance, and give those `end` changes."""
        self._model_id = None  # so that the next frame is looked at afresh
        return self.tracker.end_all()

    def _wake(self, time: float) -> None:
        self._awake_until, self._frames_owed = time + _SETTLE_SECONDS, _SETTLE_FRAMES

    def _look(self, image: Image, time: float, recognizer: Recognizer) -> Result:
        self.recognitions += 1
        self._looked_at = time
        if not (self._camera.foreground and recognizer.labels):
            self._foreground = None
            return in_frame_coordinates(recognizer.recognize_view(image, self._camera.leave), self._box)
        self._foreground = self._foreground or ForegroundDetector(recognizer, image, self._camera.leave)
        return in_frame_coordinates(self._foreground.look(image, time, recognizer), self._box)

    def _is_surprising(self, result: Result) -> bool:
        believed = {change.result.label for change in self.tracker.in_view()}
        clear = {thing.label for thing in result.objects if thing.score >= self._camera.threshold}
        return not clear <= believed <= {thing.label for thing in result.objects}


def in_frame_coordinates(result: Result, zone: Box) -> Result:
    """A zone's result, with its boxes in fractions of the whole frame."""
    return replace(result, objects=[replace(thing, box=absolute_box(zone, thing.box)) for thing in result.objects])
