"""Data augmentation: copies of a photo from other viewpoints and through bad cameras."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from edge_agent.pictures import Image
from edge_agent.pictures.resizing import fit_within
from trainer.encoding.cutouts import Cutout
from trainer.encoding.faults import FAULTS
from trainer.encoding.negatives import scenery

WORKING_SIDE = 360
"""Faults are simulated on a picture no longer than this. More pixels would only average the noise away."""
CLEAN_VIEWS = 4
"""The photo itself and its warped copies, which come before the corrupted ones."""
_NEW_BACKGROUND_SHARE = 0.4
_MIDDLE = 0.75


def augment(photo: Image, count: int, rng: Generator, *, cut_out: bool = False) -> Iterator[Image]:
    """Yield `count` views of a photo: itself, then warped copies, then copies with each fault in turn.

    With `cut_out`, some copies show a thing that stands on a plain backdrop in front of something else. None is
    mirrored: that gains nothing, and would make a left arrow a right one.
    """
    yield photo
    small = fit_within(photo, WORKING_SIDE)
    cutout = Cutout.of(small) if cut_out else None
    clean = max(min(count - 1, CLEAN_VIEWS), 1)
    for turn in range(1, clean):
        yield (cutout.on_random_background(rng) if cutout and turn == CLEAN_VIEWS - 1 else random_warp(small, rng))
    faults = rng.permutation(len(FAULTS)).tolist()
    for turn in range(count - clean):
        if cutout and rng.random() < _NEW_BACKGROUND_SHARE:
            view = cutout.on_random_background(rng)
        else:
            view = random_warp(small, rng) if rng.random() < 0.5 else small
        yield corrupt(view, faults[turn % len(faults)], rng)


def without_thing(photo: Image, rng: Generator) -> Image:
    """Give a photo's surroundings: the photo with something else in its middle, which is a stranger."""
    small = fit_within(photo, WORKING_SIDE)
    size, middle = np.array(small.shape[1::-1]), np.zeros(small.shape[:2], np.float32)
    cv2.ellipse(middle, ((size / 2).tolist(), (_MIDDLE * size).tolist(), 0), [1], cv2.FILLED)
    middle = np.asarray(cv2.blur(middle, (5, 5)), np.float32)
    other = cv2.resize(scenery()[rng.integers(len(scenery()))], size.tolist())
    return np.asarray(cv2.blendLinear(other, small, middle, 1 - middle))


def random_warp(image: Image, rng: Generator) -> Image:
    """Apply a random zoom, shift, rotation and perspective to a picture."""
    size = np.array(image.shape[1::-1])
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * size / 2
    angle, zoom = rng.normal(0, 0.12), rng.uniform(0.65, 1.1)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    shift = rng.uniform(-1, 1, 2) * size * max(0.05, (1 - zoom) / 2)
    seen = zoom * corners @ turn + shift + rng.normal(0, 0.03, (4, 2)) * size
    warp = cv2.getPerspectiveTransform((seen + size / 2).astype(np.float32), (corners + size / 2).astype(np.float32))
    return np.asarray(cv2.warpPerspective(image, warp, size.tolist(), borderMode=cv2.BORDER_REPLICATE))


def corrupt(image: Image, main_fault: int, rng: Generator) -> Image:
    """Apply `FAULTS[main_fault]` strongly to a picture and, half of the time, a milder second fault."""
    strengths = {int(rng.integers(len(FAULTS))): rng.uniform(0.2, 0.7)} if rng.random() < 0.5 else {}
    strengths[main_fault] = rng.uniform(0.5, 1)
    for fault, strength in sorted(strengths.items()):
        image = FAULTS[fault](image, strength, rng)
    return image
