"""All that is remembered of one camera's earlier frames. The recognizer below it remembers nothing."""

from typing import NamedTuple

from edge_agent.camera_settings import CameraSettings
from edge_agent.pictures.frames import Frame
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.video.tracker import Change
from edge_agent.video.zone import ZonePipeline


class ZoneChange(NamedTuple):
    zone: str | None
    change: Change


class Pipeline:
    """Frames in, changes to appearances out. Each zone is watched by itself; without zones, the whole frame is one."""

    def __init__(self, camera: CameraSettings) -> None:
        self._zones = {name: ZonePipeline(box, camera) for name, box in camera.areas.items()}

    @property
    def recognitions(self) -> int:
        """How many frames have been recognised."""
        return sum(pipeline.recognitions for pipeline in self._zones.values())

    def process(self, frame: Frame, recognizer: Recognizer) -> list[ZoneChange]:
        return [
            ZoneChange(zone, change)
            for zone, pipeline in self._zones.items()
            for change in pipeline.process(frame, recognizer)
        ]

    def end_all(self) -> list[ZoneChange]:
        return [ZoneChange(zone, change) for zone, pipeline in self._zones.items() for change in pipeline.end_all()]

    def in_view(self) -> list[ZoneChange]:
        return [
            ZoneChange(zone, change) for zone, pipeline in self._zones.items() for change in pipeline.tracker.in_view()
        ]
