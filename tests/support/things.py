"""Drawn things and places: flat posters for keypoints, and solid toys on a dark backdrop for the foreground."""

import cv2
import numpy as np
import pytest

from trainer.training import Settings, train
from trainer.training.keypoints.simulation import FRAME


def poster(seed, title=None):
    """Shapes and words that no other seed has. Posters with the same `title` share their top third."""
    rng = np.random.default_rng([7, seed])
    picture = np.full((360, 260, 3), rng.integers(60, 200, 3), np.uint8)
    for size in np.sort(rng.uniform(10, 110, 70))[::-1]:
        box = (rng.uniform(0, (260, 360)).tolist(), (size, size * rng.uniform(0.3, 1)), rng.uniform(0, 180))
        cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), rng.integers(0, 256, 3).tolist(), cv2.LINE_AA)
    if title is not None:
        picture[:90] = poster(1000 + title)[:90]
    return picture


def room(seed=0):
    """A frame with soft shapes and a few hard edges."""
    rng = np.random.default_rng([11, seed])
    picture = cv2.resize(rng.integers(90, 170, (6, 8, 3), np.uint8), FRAME, interpolation=cv2.INTER_CUBIC)
    for _ in range(25):
        corner = rng.uniform(0, FRAME).astype(int)
        far = corner + rng.integers(8, 120, 2)
        cv2.rectangle(
            picture, corner.tolist(), far.tolist(), (rng.integers(80, 180) + rng.integers(-15, 15, 3)).tolist(), 4
        )
    return picture


TOYS = {"ball": (20, 30, 240), "cone": (30, 230, 250), "brick": (240, 70, 10), "untaught": (235, 40, 240)}
BACKDROP = (25, 25, 25)


def with_toy(picture, name, center, side, turn=0.0):
    """A copy of the picture with a striped toy that is `side` pixels across."""
    corners = {"ball": 24, "cone": 3, "brick": 4, "untaught": 5}[name]
    outline = np.exp(1j * (turn + 2 * np.pi * np.arange(corners) / corners))
    picture = picture.copy()
    for share, shade in ((1, 1), (0.6, 0.55), (0.3, 1)):
        points = complex(*center) + outline * share * side / 2
        color = [shade * level for level in TOYS[name]]
        cv2.fillConvexPoly(picture, np.rint([points.real, points.imag]).T.astype(np.int32), color, cv2.LINE_AA)
    return picture


def write_photos(folder, photos):
    for name, picture in photos.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / name), picture)
    return folder


def toy_photos():
    backdrop = np.full((128, 128, 3), BACKDROP, np.uint8)
    return {
        f"{name}/{number}.png": with_toy(backdrop, name, (64, 64), 120, turn)
        for name in ("ball", "cone", "brick")
        for number, turn in enumerate((-0.3, -0.1, 0.1, 0.3))
    }


@pytest.fixture(scope="session")
def toy_model(tmp_path_factory):
    """The path of a model of three toys on a plain backdrop, with the classic encoder."""
    folder = tmp_path_factory.mktemp("toys")
    train(write_photos(folder / "gallery", toy_photos()), folder / "toys.falcn", Settings(encoders=["classic"]))
    return folder / "toys.falcn"
