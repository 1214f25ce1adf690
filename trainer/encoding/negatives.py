"""Generic negatives ("strangers"), so that even a gallery of one photo learns what "unknown" looks like.

They are crops of the photos that scikit-image and scikit-learn ship, and drawings: things on a plain ground, clutter,
print, blank walls and noise. Nothing of them but their embeddings goes into a model.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.resources import files
from string import ascii_letters
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge_agent.pictures import Image
from edge_agent.pictures.files import decode_picture

_SIDE = 256
_PHOTOS = {
    "skimage.data": {
        "astronaut.png": 10,
        "camera.png": 8,
        "chelsea.png": 8,
        "coffee.png": 10,
        "motorcycle_left.png": 16,
        "rocket.jpg": 6,
        "coins.png": 4,
        "brick.png": 2,
        "grass.png": 2,
        "gravel.png": 2,
        "hubble_deep_field.jpg": 2,
        "ihc.png": 2,
        "retina.jpg": 2,
        "clock_motion.png": 2,
    },
    "sklearn.datasets.images": {"china.jpg": 12, "flower.jpg": 8},
}
"""How many crops to take of each photo."""


class Stranger(NamedTuple):
    """A negative picture, and the photo or the kind of drawing that it comes from."""

    source: str
    picture: Image

    @property
    def is_photo(self) -> bool:
        return "." in self.source


def generic_strangers() -> Iterator[Stranger]:
    """Yield the generic negatives: always the same pictures, in the same order."""
    rng = np.random.default_rng(0)
    sources: dict[str, tuple[Callable[[Generator], Image], int]] = {
        name: (partial(_crop, decode_picture(files(package).joinpath(name).read_bytes())), count)
        for package, photos in _PHOTOS.items()
        for name, count in photos.items()
    }
    sources |= {"thing": (_thing, 40), "clutter": (_clutter, 12), "print": (_print, 10)}
    sources |= {"wall": (_wall, 12), "dark": (_dark, 4), "noise": (_noise, 8)}
    for source, (make, count) in sources.items():
        for _ in range(count):
            yield Stranger(source, make(rng))


def generic_photos() -> Iterator[Image]:
    """Yield those of the generic negatives that are photos."""
    return (stranger.picture for stranger in generic_strangers() if stranger.is_photo)


@cache
def scenery() -> list[Image]:
    """Give the generic negatives' pictures, for use as backgrounds."""
    return [stranger.picture for stranger in generic_strangers()]


def _crop(photo: Image, rng: Generator) -> Image:
    side = round(min(photo.shape[:2]) * rng.uniform(0.25, 0.9))
    top, left = (rng.integers(extent - side + 1) for extent in photo.shape[:2])
    return _square(photo[top : top + side, left : left + side], cv2.INTER_AREA)


def _wall(rng: Generator) -> Image:
    shading = rng.normal(0, rng.choice([0, 4, 16]), (2, 2, 1))
    return _square(np.clip(_color(rng) + shading, 0, 255).astype(np.uint8), cv2.INTER_LINEAR)


def _dark(rng: Generator) -> Image:
    return rng.integers(rng.choice([1, 3, 8]), size=(_SIDE, _SIDE, 3), dtype=np.uint8)


def _noise(rng: Generator) -> Image:
    side, channels = rng.choice([64, 128, _SIDE, 2 * _SIDE]), rng.choice([1, 3, 3])
    values = rng.integers(256, size=(side, side, channels), dtype=np.uint8)
    return _square(np.broadcast_to(values, (side, side, 3)).copy(), cv2.INTER_AREA)


def _thing(rng: Generator) -> Image:
    """A shaded, patterned solid in front of a plain or a busy ground."""
    ground = (_wall, _wall, _dark, _clutter)[rng.integers(4)](rng)
    skin = cv2.addWeighted((_wall, _clutter, _print)[rng.integers(3)](rng), 0.7, _wall(rng), 0.3, 0)
    outline = np.zeros((_SIDE, _SIDE), np.uint8)
    for _ in range(rng.integers(1, 4)):
        _draw_shape(outline, rng.normal(_SIDE / 2, _SIDE / 10, 2), rng.uniform(0.3, 0.8) * _SIDE, [255], rng)
    roundness = np.roll(cv2.blur(outline, (41, 41)), rng.integers(-12, 12, 2).tolist(), (0, 1))[..., None] / 255
    return np.where(outline[..., None] > 0, skin * roundness, ground).astype(np.uint8)


def _clutter(rng: Generator) -> Image:
    """Shapes that cover each other, many small and few large, as in real scenes."""
    picture, palette = _wall(rng), [_color(rng) for _ in range(6)]
    for size in np.sort(12 / rng.uniform(0.06, 1, rng.integers(20, 300)))[::-1]:
        color = palette[rng.integers(len(palette))] * rng.uniform(0.6, 1.1)
        _draw_shape(picture, rng.uniform(0, _SIDE, 2), size, color.tolist(), rng)
    return picture


def _print(rng: Generator) -> Image:
    picture, baseline = _wall(rng), 0
    while baseline < _SIDE:
        scale = rng.uniform(0.4, 2)
        baseline += round(36 * scale)
        word, start = "".join(rng.choice(list(ascii_letters), rng.integers(4, 20))), int(rng.integers(_SIDE // 3))
        cv2.putText(picture, word, (start, baseline), cv2.FONT_HERSHEY_DUPLEX, scale, _color(rng).tolist(), 2)
    return picture


def _draw_shape(picture: Image, center: np.ndarray, size: float, color: list[float], rng: Generator) -> None:
    box = (center.tolist(), (size, size * rng.uniform(0.3, 1)), rng.choice([0, 90, rng.uniform(0, 180)]))
    if rng.random() < 0.5:
        cv2.ellipse(picture, box, color, cv2.FILLED, cv2.LINE_AA)
    else:
        cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), color, cv2.LINE_AA)


def _color(rng: Generator) -> np.ndarray:
    return np.asarray(np.clip(rng.uniform(30, 255) + rng.normal(0, rng.choice([5, 30, 80]), 3), 0, 255))


def _square(picture: Image, interpolation: int) -> Image:
    return np.asarray(cv2.resize(picture, (_SIDE, _SIDE), interpolation=interpolation))
