"""A simulated camera that shows the sample photos."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from edge_agent.pictures import Image
from trainer.encoding import faults
from trainer.gallery.samples import crop_view, photograph

STORY = ("cat", "the moon", "coffee", "rocket", "handwriting", "motorcycle", "astronaut")
FPS = 10
_FRAME = (640, 480)
_CAMERA_FAULTS = (faults.read_noise, faults.darkness, faults.impulses, faults.motion_blur, faults.compression)


def write_clip(path: Path, things: Iterable[str] = STORY) -> None:
    """Write a Motion JPEG video that pans over each thing for 2 seconds, followed by 2.5 seconds of bare wall."""
    video = cv2.VideoWriter(str(path), cv2.CAP_OPENCV_MJPEG, cv2.VideoWriter.fourcc(*"MJPG"), FPS, _FRAME)
    for frame in _frames(things):
        video.write(frame)
    video.release()


def _frames(things: Iterable[str]) -> Iterator[Image]:
    rng = np.random.default_rng(0)
    wall = np.full((_FRAME[1], _FRAME[0], 3), (150, 160, 165), np.uint8)
    for turn, thing in enumerate(things):
        photo, fault = photograph(thing), _CAMERA_FAULTS[turn % len(_CAMERA_FAULTS)]
        pan = [cv2.resize(crop_view(photo, 0.85, x, 1 - x), _FRAME) for x in np.linspace(0.1, 0.9, 2 * FPS)]
        for frame in [*pan, *[wall] * (5 * FPS // 2)]:
            yield fault(faults.read_noise(np.asarray(frame), 0.2, rng), 0.6, rng)
