"""Playing a recording through the agent's own source and pipeline, with no broker."""

import itertools
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict, replace

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.base import CameraError
from edge_agent.cameras.capture import video_frames
from edge_agent.cameras.feed import upright
from edge_agent.pictures.frames import Frame
from edge_agent.protocol.events import Event
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.results import Change
from edge_agent.video.pipeline import Pipeline


class Step(NamedTuple):
    """The events that came with an upright frame. Those that the end of the video brings have no frame."""

    frame: Frame | None
    events: list[Event]


class Replay:
    """Gives the events that a `device` with this model and these settings would publish for a video file."""

    def __init__(self, recognizer: Recognizer, camera: CameraSettings, device: str) -> None:
        self.pipeline = Pipeline(recognizer, **asdict(camera))
        self._camera, self._origin = camera, (device, camera.name, recognizer.model_id)
        self._epoch, self._numbers = secrets.token_hex(8), itertools.count(1)

    def play(self, video: Path) -> Iterator[Step]:
        """Yield a step for each frame that the agent would take. A video that is cut short raises at its end."""
        position = None
        try:
            for frame in filter(None, video_frames(video, self._camera)):
                seen, position = upright(frame, self._camera), frame.position
                yield Step(seen, self._events(self.pipeline.process(seen.image, seen.time), position))
        except CameraError:
            yield Step(None, self._events(self.pipeline.end_all(), position))
            raise
        yield Step(None, self._events(self.pipeline.end_all(), position))

    def _events(self, changes: list[Change], position: float | None) -> list[Event]:
        events = (Event.of(change, *self._origin, None, position) for change in changes)
        return [replace(event, epoch=self._epoch, seq=next(self._numbers)) for event in events]
