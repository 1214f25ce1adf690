"""A simulated camera that shows the sample photos."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from edge_agent.pictures import Image
from trainer.encoding import faults
from trainer.gallery.samples import crop_view, photograph

STORY = ("cat", "the moon", "coffee", "rocket", "handwriting", "motorcycle", "astronaut")
PASSING = ("cat", "coffee")
"""These then pass through one scene together, small and in opposite directions."""
FPS = 10
_FRAME = (640, 480)
_WALL = np.full((_FRAME[1], _FRAME[0], 3), (150, 160, 165), np.uint8)
_SMALL = (200, 150)
_CAMERA_FAULTS = (faults.read_noise, faults.darkness, faults.impulses, faults.motion_blur, faults.compression)


def write_clip(path: Path, things: Iterable[str] = STORY, passing: Sequence[str] = ()) -> None:
    """Write a Motion JPEG video that pans over each thing for 2 seconds, followed by 2.5 seconds of bare wall.

    Then the `passing` things cross the wall, each in a lane of its own.
    """
    video = cv2.VideoWriter(str(path), cv2.CAP_OPENCV_MJPEG, cv2.VideoWriter.fourcc(*"MJPG"), FPS, _FRAME)
    for frame in chain(_frames(things), _passing_frames(passing)):
        video.write(frame)
    video.release()


def _frames(things: Iterable[str]) -> Iterator[Image]:
    rng = np.random.default_rng(0)
    for turn, thing in enumerate(things):
        photo, fault = photograph(thing), _CAMERA_FAULTS[turn % len(_CAMERA_FAULTS)]
        pan = [cv2.resize(crop_view(photo, 0.85, x, 1 - x), _FRAME) for x in np.linspace(0.1, 0.9, 2 * FPS)]
        for frame in [*pan, *[_WALL] * (5 * FPS // 2)]:
            yield fault(faults.read_noise(np.asarray(frame), 0.2, rng), 0.6, rng)


def _passing_frames(things: Sequence[str]) -> Iterator[Image]:
    rng = np.random.default_rng(0)
    pictures = [
        cv2.resize(crop_view(photograph(thing), 0.9, 0.5, 0.5), _SMALL, interpolation=cv2.INTER_AREA)
        for thing in things
    ]
    for step in np.linspace(0, 1, 4 * FPS if things else 0):
        frame = _WALL.copy()
        for lane, picture in enumerate(pictures):
            left = round((1 - step if lane % 2 else step) * (_FRAME[0] - _SMALL[0]))
            top = round((lane + 0.5) * _FRAME[1] / len(things) - _SMALL[1] / 2)
            frame[top : top + _SMALL[1], left : left + _SMALL[0]] = picture
        yield faults.read_noise(frame, 0.2, rng)
