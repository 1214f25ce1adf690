"""Simulated shots of a flat photo: tilted, turned any way and partly in view, among clutter, through a bad camera."""

import cv2
import numpy as np
from numpy.random import Generator

from edge_agent.pictures import Image
from trainer.encoding.augmentation import corrupt
from trainer.encoding.faults import FAULTS, low_resolution
from trainer.encoding.negatives import scenery

FRAME = (640, 480)
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_MOST_TILT = 0.7
"""In radians, from facing the camera."""
_FAULTS = [number for number, fault in enumerate(FAULTS) if fault is not low_resolution]
"""A small thing in the frame has few pixels already."""


def clutter(rng: Generator) -> Image:
    """Make a background frame of four generic pictures, which shows nothing taught."""
    tiles = [scenery()[pick] for pick in rng.integers(len(scenery()), size=4)]
    return np.asarray(cv2.resize(np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])]), FRAME))


def paste_in_clutter(photo: Image, rng: Generator) -> Image:
    """Paste the photo at a random place in clutter, from half as tall as the frame to more than fills it."""
    side = FRAME[1] * rng.uniform(0.5, 1.25)
    center = np.array(FRAME) / 2 + rng.uniform(-0.5, 0.5, 2) * np.maximum(np.array(FRAME) - side, side / 5)
    return paste(photo, clutter(rng), center, side, rng)


def paste(photo: Image, scene: Image, center: np.ndarray, side: float, rng: Generator) -> Image:
    """Paste the photo at `center` in a copy of the scene, rotated and tilted, its longer side about `side` pixels."""
    size = np.maximum(np.rint(np.array(photo.shape[1::-1]) * side / max(photo.shape[:2])), 1).astype(int)
    photo = np.asarray(cv2.resize(photo, size.tolist(), interpolation=cv2.INTER_AREA))
    axis, turn = rng.uniform(0, 2 * np.pi, 2)
    tilt = cv2.Rodrigues(rng.uniform(0, _MOST_TILT) * np.array([np.cos(axis), np.sin(axis), 0]))[0]
    corners = np.pad(_SQUARE * size, ((0, 0), (0, 1))) @ cv2.Rodrigues(np.array([0, 0, turn]))[0] @ tilt
    seen = corners[:, :2] / (1 + corners[:, 2:] / (1.5 * FRAME[0])) + center
    warp = cv2.getPerspectiveTransform(((_SQUARE + 0.5) * size).astype(np.float32), seen.astype(np.float32))
    return np.asarray(
        cv2.warpPerspective(photo, warp, scene.shape[1::-1], scene.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    )


def simulate_camera(frame: Image, rng: Generator, *, corrupted: bool) -> Image:
    """Blur a frame and lower its contrast, as even a good camera does. If `corrupted`, add a strong fault."""
    soft = cv2.GaussianBlur(frame, (0, 0), rng.uniform(0.5, 1.5))
    frame = np.asarray(cv2.convertScaleAbs(soft, alpha=rng.uniform(0.55, 0.9), beta=rng.uniform(0, 25)))
    return corrupt(frame, int(rng.choice(_FAULTS)), rng) if corrupted else frame
