"""Pictures for the next model to learn from: fresh frames, what was sighted, and the empty scene."""

import time
from collections import defaultdict, deque
from itertools import chain, islice
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from edge_agent.camera_settings import CameraSettings
from edge_agent.history.album import Album, picture_name
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import crop
from edge_agent.pictures.frames import Frame
from edge_agent.pictures.resizing import small_jpeg
from edge_agent.protocol.commands import Collect, ListKept, Picture, PictureKind, Reply
from edge_agent.protocol.events import timestamp
from edge_agent.rate_limit import RateLimiter
from edge_agent.results import Sighting
from edge_agent.runtime import Vectors
from edge_agent.video.pipeline import Pipeline

_REMEMBERED_VIEWS = 100
_SAME_VIEW = 0.9
"""The correlation of two tiny copies above which the second is nothing new."""
_NAMED_WRITES, _UNKNOWN_WRITES = (100, 10.0), (30, 60.0)
"""A burst, and the seconds for each one more. A busy scene must not wear out the SD card."""
_EMPTY_AFTER, _EMPTY_EVERY = 60.0, 3 * 3600.0
_CROP_BYTES, _VIEW_SIDE, _VIEW_BYTES = 95_000, 320, 25_000
_CANDIDATES, _PAGE = 3, 60
"""Each must fit in one message."""


class SampleBuffer:
    """Keeps what cameras have sighted, up to `limit` pictures, until it is collected. Safe on any thread."""

    def __init__(self, state: Path, limit: int) -> None:
        self._album = Album(state / "album", limit)
        self._latest: dict[str, tuple[CameraSettings, Image]] = {}
        self._fresh: list[Picture] = []
        self._recent: dict[object, deque[Vectors]] = defaultdict(lambda: deque(maxlen=_REMEMBERED_VIEWS))
        self._named_writes, self._unknown_writes = RateLimiter(*_NAMED_WRITES), RateLimiter(*_UNKNOWN_WRITES)
        self._empty_due: dict[tuple[str, str | None], float] = {}

    def observe(self, camera: CameraSettings, image: Image) -> None:
        """Take note of a camera's latest frame."""
        self._latest[camera.name] = camera, image

    def keep(self, camera: CameraSettings, frame: Frame, pipeline: Pipeline) -> None:
        """Keep what the pipeline has sighted in a frame, and now and then a view of the empty scene."""
        if not self._album.limit:
            return
        model = pipeline.recognizer.model_id
        for sighting in pipeline.sightings:
            recent = self._recent[camera.name, sighting.change.zone, model]
            writes = self._named_writes if sighting.change.result.objects else self._unknown_writes
            if (sighting.announced or self._is_new(crop(frame.image, sighting.view), recent)) and writes.allow():
                self._album.add(_record(camera, frame.image, sighting, model))
        for zone, box in camera.areas.items():
            due = self._empty_due.setdefault((camera.name, zone), frame.time + _EMPTY_AFTER)
            if frame.name is not None or zone not in pipeline.empty_zones:
                self._empty_due[camera.name, zone] = max(due, frame.time + _EMPTY_AFTER)
            elif frame.time >= due:
                self._empty_due[camera.name, zone] = frame.time + _EMPTY_EVERY
                self._album.add(_picture("empty", camera, zone, small_jpeg(crop(frame.image, box))))

    def camera_lost(self, camera: CameraSettings) -> None:
        """The camera's last frame is no longer fresh."""
        self._latest.pop(camera.name, None)

    def collect(self, command: Collect | ListKept) -> Reply:
        """Carry out the command, and give a page of the list or the next picture that the workstation lacks."""
        if isinstance(command, ListKept):
            since = f"{max(time.time_ns() - int(command.seconds * 1e9), 0):020}" if command.seconds is not None else ""
            page = islice(self._album.pictures(max(since, command.after)), _PAGE)
            return Reply(kept=[replace(picture, jpeg=b"", view=b"") for picture in page])
        if command.received:
            self._fresh = [picture for picture in self._fresh if picture.name != command.received]
            self._album.discard(command.received)
        if command.only:
            return Reply(picture=self._album.get(command.only))
        if command.shoot:
            self._fresh = [
                _picture("fresh", camera, zone, small_jpeg(crop(image, box)))
                for camera, image in list(self._latest.values())
                for zone, box in camera.areas.items()
            ]
        return Reply(picture=next(chain(self._fresh, self._album.pictures()), None))

    @staticmethod
    def _is_new(image: Image, recent: deque[Vectors]) -> bool:
        tiny = cv2.resize(cv2.resize(image, (128, 96)), (16, 12), interpolation=cv2.INTER_AREA).astype(np.float32)
        # The added constant makes all blank pictures alike, whatever their noise.
        signature = np.append(tiny - tiny.mean(axis=(0, 1)), np.float32(200))
        signature /= np.linalg.norm(signature)
        if any(signature @ seen > _SAME_VIEW for seen in recent):
            return False
        recent.append(signature)
        return True


def _picture(kind: PictureKind, camera: CameraSettings, zone: str | None, jpeg: bytes) -> Picture:
    return Picture(picture_name(kind), kind, timestamp(), camera.name, zone, jpeg)


def _record(camera: CameraSettings, image: Image, sighting: Sighting, model: str) -> Picture:
    change, result = sighting.change, sighting.change.result
    is_sure = result.score >= (1 + camera.threshold_of(result.label)) / 2
    kind: PictureKind = ("named" if is_sure else "doubtful") if result.objects else "unknown"
    return replace(
        _picture(kind, camera, change.zone, small_jpeg(crop(image, sighting.view), most_bytes=_CROP_BYTES)),
        guess=result.candidates[0].label if result.candidates else None,
        score=result.score,
        id=change.id,
        label=result.label,
        box=change.box,
        candidates=result.candidates[:_CANDIDATES],
        model=model,
        view=small_jpeg(image, _VIEW_SIDE, _VIEW_BYTES),
    )
