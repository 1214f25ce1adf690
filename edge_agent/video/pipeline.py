"""The video pipeline, which holds all state about a camera's earlier frames. The recognizer holds none."""

from typing import NamedTuple

from edge_agent.camera_settings import CameraSettings
from edge_agent.pictures.frames import Frame
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.video.tracker import Change
from edge_agent.video.zone import ZonePipeline


class ZoneChange(NamedTuple):
    """A change to an appearance, and the name of its zone, or None for the whole frame."""

    zone: str | None
    change: Change


class Pipeline:
    """Turns one camera's frames into changes to appearances.

    Each zone is tracked by itself; without zones, the whole frame is one.
    """

    def __init__(self, camera: CameraSettings) -> None:
        self._zones = {name: ZonePipeline(box, camera) for name, box in camera.areas.items()}

    @property
    def recognitions(self) -> int:
        """How many frames have been recognised."""
        return sum(pipeline.recognitions for pipeline in self._zones.values())

    def process(self, frame: Frame, recognizer: Recognizer) -> list[ZoneChange]:
        """Take in the next frame, and give the appearances that began, changed or ended with it."""
        return [
            ZoneChange(zone, change)
            for zone, pipeline in self._zones.items()
            for change in pipeline.process(frame, recognizer)
        ]

    def end_all(self) -> list[ZoneChange]:
        """End every open appearance, and give those `end` changes."""
        return [ZoneChange(zone, change) for zone, pipeline in self._zones.items() for change in pipeline.end_all()]

    def in_view(self) -> list[ZoneChange]:
        """Give the latest change of each recognised thing that is still in view."""
        return [
            ZoneChange(zone, change) for zone, pipeline in self._zones.items() for change in pipeline.tracker.in_view()
        ]
