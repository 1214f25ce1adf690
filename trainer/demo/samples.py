"""A gallery and a camera clip, made from the photographs that scikit-image ships."""

from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

from edge_agent.pictures import Image
from edge_agent.pictures.files import decode_picture
from trainer.encoding import faults

TAUGHT = {
    "astronaut": "astronaut.png",
    "cat": "chelsea.png",
    "coffee": "coffee.png",
    "motorcycle": "motorcycle_left.png",
    "rocket": "rocket.jpg",
}
UNTAUGHT = {"the moon": "moon.png", "handwriting": "text.png"}
"""Training never sees these, not even among its generic strangers."""
STORY = ("cat", "the moon", "coffee", "rocket", "handwriting", "motorcycle", "astronaut")

FPS = 10
_FRAME = (640, 480)
_GALLERY_VIEWS = {
    "whole": (1.0, 0.5, 0.5),
    "left": (0.75, 0.1, 0.3),
    "right": (0.75, 0.9, 0.7),
    "near": (0.6, 0.5, 0.4),
}
_CAMERA_FAULTS = (faults.read_noise, faults.darkness, faults.impulses, faults.motion_blur, faults.compression)


def photograph(thing: str) -> Image:
    return decode_picture(files("skimage.data").joinpath((TAUGHT | UNTAUGHT)[thing]).read_bytes())


def write_gallery(folder: Path) -> None:
    """A sub-folder of four crops for each taught thing."""
    for label in TAUGHT:
        (folder / label).mkdir(parents=True)
        for name, view in _GALLERY_VIEWS.items():
            (folder / label / f"{name}.jpg").write_bytes(
                cv2.imencode(".jpg", _crop(photograph(label), *view))[1].tobytes()
            )


def write_clip(path: Path, things: Iterable[str] = STORY) -> None:
    """A Motion JPEG video that pans over each thing for two seconds, with two and a half of bare wall after it."""
    video = cv2.VideoWriter(str(path), cv2.CAP_OPENCV_MJPEG, cv2.VideoWriter.fourcc(*"MJPG"), FPS, _FRAME)
    for frame in _frames(things):
        video.write(frame)
    video.release()


def _frames(things: Iterable[str]) -> Iterator[Image]:
    rng = np.random.default_rng(0)
    wall = np.full((_FRAME[1], _FRAME[0], 3), (150, 160, 165), np.uint8)
    for turn, thing in enumerate(things):
        photo, fault = photograph(thing), _CAMERA_FAULTS[turn % len(_CAMERA_FAULTS)]
        pan = [cv2.resize(_crop(photo, 0.85, x, 1 - x), _FRAME) for x in np.linspace(0.1, 0.9, 2 * FPS)]
        for frame in [*pan, *[wall] * (5 * FPS // 2)]:
            yield fault(faults.read_noise(np.asarray(frame), 0.2, rng), 0.6, rng)


def _crop(photo: Image, share: float, across: float, down: float) -> Image:
    """`share` of the photo's width and height, placed `across` and `down` within the room that this leaves."""
    height, width = (round(share * side) for side in photo.shape[:2])
    top, left = round(down * (photo.shape[0] - height)), round(across * (photo.shape[1] - width))
    return photo[top : top + height, left : left + width]
