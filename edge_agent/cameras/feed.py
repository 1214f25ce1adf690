"""A camera that mends itself: it reopens its source after any failure, and knows how it is doing."""

import logging
import threading
import time
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace

import cv2
import msgspec
import numpy as np

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.base import CameraError, Frames, Source, describe_error
from edge_agent.pictures.frames import Frame
from edge_agent.results import Health

log = logging.getLogger(__name__)


_TICK_SECONDS = 0.25
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 5.0
_PATIENCE = 4
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_FLIPS = {"horizontal": 1, "vertical": 0}


class _FrozenError(CameraError):
    pass


class CameraFeed:
    """A live source is read on a thread of its own, so that a slow reader gets the newest frame and never a queue."""

    def __init__(self, camera: CameraSettings, source: Source, stop: threading.Event) -> None:
        self.camera, self.source = camera, source
        """Another thread may put other settings in the camera's place."""
        self.applied = camera
        """The settings that the last frame was given under."""
        self.health: Health = "starting"
        self.error: str | None = None
        self.size: tuple[int, int] | None = None
        """The width and height of the last frame, as the camera sent it."""
        self.reader = threading.Thread(target=self._read, name=f"read {camera.name}", daemon=True)
        self._stop = stop
        self._arrival = threading.Condition()
        self._newest: Frame | None = None
        self._frame_at = self._changed_at = time.monotonic()
        self._checksum: int | None = None

    def frames(self) -> Iterator[Frame | None]:
        """Upright frames until the source ends or `stop` is set. While there are none, None comes now and then."""
        for frame in self._newest_frames() if self.source.live else self._persist():
            self.applied = self.camera
            yield frame and upright(frame, self.applied)

    @property
    def overdue(self) -> bool:
        """Whether a live camera has sent nothing for longer than its time-out."""
        period = 1 / self.camera.fps if self.camera.fps else 0.5
        return self.source.live and time.monotonic() - self._frame_at > self.camera.timeout + period

    def _newest_frames(self) -> Iterator[Frame | None]:
        self.reader.start()
        while not self._stop.is_set():
            with self._arrival:
                self._arrival.wait_for(lambda: self._newest, _TICK_SECONDS)
                frame, self._newest = self._newest, None
            if self.overdue and self.health != "down":  # the reader may be stuck in a driver
                self._report("down", "it sends no frames")
            yield frame

    def _read(self) -> None:
        for frame in filter(None, self._persist()):
            with self._arrival:
                self._newest = frame
                self._arrival.notify()

    def _persist(self) -> Frames:
        pause, timeout = _FIRST_PAUSE_SECONDS, self.camera.timeout
        while not self._stop.is_set():
            opened_at = time.monotonic()
            try:
                if not (yield from self._run_once(timeout)):
                    return
                continue
            except (CameraError, OSError) as error:
                self._report("frozen" if isinstance(error, _FrozenError) else "down", describe_error(error))
            except Exception as error:  # such as a decoder's; its text may quote the URL
                self._report("down", f"reading it failed with {type(error).__name__}")
            if self.source.finite:
                return
            worked, timed_out = self._frame_at > opened_at, time.monotonic() - opened_at >= timeout
            pause = _FIRST_PAUSE_SECONDS if worked else min(2 * pause, _LONGEST_PAUSE_SECONDS)
            # It may only be slow to start, or wait long for a key frame.
            timeout = (
                min(2 * timeout, _PATIENCE * self.camera.timeout) if timed_out and not worked else self.camera.timeout
            )
            for _ in range(round(pause / _TICK_SECONDS)):
                self._stop.wait(_TICK_SECONDS)
                yield None

    def _run_once(self, timeout: float) -> Generator[Frame | None, None, bool]:
        """Returns whether the source must be opened again, for other settings."""
        self._changed_at, opened = time.monotonic(), msgspec.structs.replace(self.camera, timeout=timeout)
        with closing(self.source.open(opened)) as frames:
            for frame in frames:
                may_reopen = not self.source.finite and (self.source.live or frame is None)  # no single picture is lost
                if self._stop.is_set() or (may_reopen and _reading(self.camera) != _reading(opened)):
                    return not self._stop.is_set()
                if frame:
                    self._inspect(frame)
                elif not self.source.live:
                    self._report("ok")
                yield frame
        self._report("finished")
        return False

    def _inspect(self, frame: Frame) -> None:
        self._frame_at = time.monotonic()
        size = frame.image.shape[1], frame.image.shape[0]
        if self.source.live:
            if self.size not in (None, size):
                log.info("camera `%s`: its frames are now %dx%d", self.camera.name, *size)
            # A sensor's noise makes every frame differ, even of a still scene.
            checksum = zlib.crc32(frame.image[::16].tobytes())
            if checksum != self._checksum:
                self._checksum, self._changed_at = checksum, self._frame_at
            elif self._frame_at - self._changed_at > self.camera.frozen_after:
                raise _FrozenError("it keeps sending the very same frame")
            elif self.health == "frozen":
                return
        self.size = size
        self._report("ok")

    def _report(self, health: Health, error: str | None = None) -> None:
        if (health, error) != (self.health, self.error) and not self.source.finite and not self._stop.is_set():
            log.log(logging.WARNING if error else logging.INFO, "camera `%s`: %s", self.camera.name, error or health)
        self.error, self.health = error, health


def _reading(camera: CameraSettings) -> object:
    """What a source goes by, of the settings that can change. With zones, it decodes a single picture at full size."""
    return camera.fps, bool(camera.zones)


def upright(frame: Frame, camera: CameraSettings) -> Frame:
    """Rotated clockwise, then flipped, as the camera's settings say."""
    image = cv2.rotate(frame.image, _TURNS[camera.rotate]) if camera.rotate else frame.image
    if camera.flip in _FLIPS:
        image = cv2.flip(image, _FLIPS[camera.flip])
    return replace(frame, image=np.asarray(image, np.uint8))
