"""Pictures for the next model to learn from: fresh frames, and kept ones of which the model was unsure."""

import logging
import re
import secrets
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2
import msgspec
import numpy as np
from msgspec.structs import replace

from edge_agent.camera_settings import CameraSettings
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import crop
from edge_agent.pictures.frames import Frame
from edge_agent.pictures.resizing import small_jpeg
from edge_agent.protocol.commands import Collect, Picture
from edge_agent.protocol.events import timestamp
from edge_agent.rate_limit import RateLimiter
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.runtime import Vectors
from edge_agent.storage import remove_drafts, replacing

log = logging.getLogger(__name__)

_NAME = re.compile(r"\d{20}-[0-9a-f]{4}")
_SAMPLE_SECONDS = 1.0
_REMEMBERED_VIEWS = 100
_SAME_VIEW = 0.9
"""The correlation of two tiny copies above which the second is nothing new."""
_BURST, _SECONDS_EACH = 30, 60.0
"""A busy scene must not wear out the SD card."""


class SampleBuffer:
    """Keeps the newest `limit` pictures on disk until they are collected. Safe on any thread.

    A picture is deleted only to make room for one other. So a lower limit, or none, costs none that wait.
    """

    def __init__(self, state: Path, limit: int) -> None:
        self._folder, self._limit = state / "album", limit
        self._lock = threading.Lock()
        self._latest: dict[str, tuple[CameraSettings, Image]] = {}
        self._fresh: list[Picture] = []
        self._sampled_at: dict[str, float] = {}
        self._recent: dict[object, deque[Vectors]] = defaultdict(lambda: deque(maxlen=_REMEMBERED_VIEWS))
        self._writes = RateLimiter(_BURST, _SECONDS_EACH)
        self._kept = sorted(path for path in self._folder.glob("*.picture") if _NAME.fullmatch(path.stem))
        remove_drafts(self._folder)

    def observe(self, camera: CameraSettings, frame: Frame, recognizer: Recognizer | None) -> None:
        """Take note of a frame, on its camera's thread."""
        self._latest[camera.name] = camera, frame.image
        due = frame.name is not None or frame.time >= self._sampled_at.get(camera.name, -np.inf) + _SAMPLE_SECONDS
        if not (self._limit and recognizer and due):
            return
        self._sampled_at[camera.name] = frame.time
        for zone, image in _views(camera, frame.image):
            if self._is_new(image, self._recent[camera.name, zone, recognizer.model_id]):
                result = recognizer.recognize_zone(frame.image, camera.areas[zone], camera.threshold)
                if result.score < (1 + camera.threshold) / 2 and self._writes.allow():
                    guess = result.candidates[0].label if result.candidates else None
                    picture = replace(_picture(camera, zone, image), guess=guess, score=result.score)
                    self._keep(replace(picture, kind="doubtful" if result.objects else "unknown"))

    def camera_lost(self, camera: CameraSettings) -> None:
        """The camera's last frame is no longer fresh."""
        self._latest.pop(camera.name, None)

    def collect(self, command: Collect) -> Picture | None:
        """Carry out the command, and give the next picture that the workstation lacks, if there is one."""
        if command.received:
            self.discard(command.received)
        if command.shoot:
            self.capture()
        return self.first()

    def capture(self) -> None:
        """Hold what each zone shows now, in memory, until it is collected."""
        latest = list(self._latest.values())
        self._fresh = [_picture(camera, *view) for camera, image in latest for view in _views(camera, image)]

    def first(self) -> Picture | None:
        """The next picture to collect: a fresh one, or else the oldest that is kept."""
        with self._lock:
            while self._kept and not self._fresh:
                with suppress(ValueError, FileNotFoundError):
                    return replace(
                        msgspec.msgpack.decode(self._kept[0].read_bytes(), type=Picture), name=self._kept[0].stem
                    )
                self._kept.pop(0).unlink(missing_ok=True)
            return next(iter(self._fresh), None)

    def discard(self, name: str) -> None:
        """Delete a picture that the workstation has stored."""
        with self._lock:
            self._fresh = [picture for picture in self._fresh if picture.name != name]
            for path in [path for path in self._kept if path.stem == name]:
                path.unlink(missing_ok=True)
                self._kept.remove(path)

    def _keep(self, picture: Picture) -> None:
        path = self._folder / f"{picture.name}.picture"
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(path) as draft:
                draft.write_bytes(msgspec.msgpack.encode(picture))
        except OSError as error:
            log.warning("a picture cannot be kept in %s (%s)", self._folder, error.strerror)
            return
        with self._lock:
            self._kept.append(path)
            if len(self._kept) > self._limit:
                with suppress(OSError):
                    self._kept.pop(0).unlink()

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


def _views(camera: CameraSettings, image: Image) -> Iterator[tuple[str | None, Image]]:
    return ((zone, crop(image, box)) for zone, box in camera.areas.items())


def _picture(camera: CameraSettings, zone: str | None, image: Image) -> Picture:
    name = f"{time.time_ns():020}-{secrets.token_hex(2)}"
    return Picture(name, "fresh", timestamp(), camera.name, zone, small_jpeg(image))
