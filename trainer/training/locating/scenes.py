"""Copy-paste augmentation: scenes with taught things at known places, among other things that are pasted alike."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge_agent.encoders.backbone import STRIDE, prepare
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import containment
from edge_agent.results import Box
from trainer.encoding.augmentation import corrupt
from trainer.encoding.cutouts import Cutout
from trainer.encoding.faults import FAULTS, color_cast, occlusion

GRID = (18, 14)
"""A scene's columns and rows of cells."""
_SIZE = np.multiply(GRID, STRIDE)
_SIDES = (20, 220)
"""The least and the most that a pasted photo measures, as the side of a square of its area."""
_MOST_HIDDEN = 0.35
_MARGIN = 0.12
"""The share of a photo's width and height, on each side, that is taken to show its surroundings and not its thing."""


class Scene(NamedTuple):
    """A cleaned picture, and the boxes of the taught photos in it, in pixels."""

    picture: Image
    boxes: list[Box]


def compose_scene(
    things: Sequence[Image | Cutout], others: Sequence[Image], rng: Generator, sides: tuple[int, int] = _SIDES
) -> Scene:
    """Paste some of the `things` and some crops of `others` on a ground, and half of the time add camera faults.

    Their typical size lies between the `sides`.
    """
    chosen = [things[number] for number in rng.integers(len(things), size=rng.integers(1, 9)).tolist()]
    photo = chosen[0].photo if isinstance(chosen[0], Cutout) else chosen[0]
    own_ground = rng.random() < 1 / 3
    picture = _tiled_margins(photo, rng) if own_ground else _ground(others, rng)
    typical = np.exp(rng.uniform(*np.log(sides)))
    pasted: list[Box] = []
    for _ in range(rng.integers(0, 3 if own_ground else 7)):
        other = _random_crop(others[int(rng.integers(len(others)))], np.exp(rng.normal(0, 0.4)), rng)
        # Blurred as often as a small photo is, so that sharpness tells nothing.
        other = np.asarray(cv2.resize(other, None, fx=(zoom := rng.uniform(0.3, 1)), fy=zoom))
        # An outline as sharp as a cutout's must not give a thing away either.
        outlined = isinstance(chosen[0], Cutout) and Cutout(other, _random_outline(other, rng), (0, 0, 0))
        _paste(picture, outlined or other, typical, [], rng)
    for thing in chosen:
        _paste(picture, thing, typical, pasted, rng)
    if rng.random() < 0.5:
        picture = corrupt(picture, int(rng.choice(_FAULTS)), rng)
    return Scene(prepare(picture, GRID), pasted)


_FAULTS = [number for number, fault in enumerate(FAULTS) if fault is not occlusion]


def _ground(others: Sequence[Image], rng: Generator) -> Image:
    """One picture, or a mosaic of four for finer detail."""
    count = int(rng.integers(1, 3))
    tiles = [
        [cv2.resize(others[number], (_SIZE // count).tolist()) for number in row]
        for row in rng.integers(len(others), size=(count, count)).tolist()
    ]
    return color_cast(np.vstack([np.hstack(row) for row in tiles]), rng.random(), rng)


def _tiled_margins(photo: Image, rng: Generator) -> Image:
    """The belt or the table that a photo was taken on, so that it is not learnt as the thing."""
    height, width = photo.shape[:2]
    across, down = max(1, round(_MARGIN * width)), max(1, round(_MARGIN * height))
    strip = (photo[:, :across], photo[:, -across:], photo[:down], photo[-down:])[rng.integers(4)]
    zoom = np.exp(rng.uniform(*np.log((60, 220)))) / np.sqrt(height * width)
    tile = cv2.resize(strip, np.maximum(np.multiply(strip.shape[1::-1], zoom), 2).astype(int).tolist())
    below, beside = np.maximum(_SIZE[::-1] - tile.shape[:2], 0).tolist()
    return np.array(cv2.copyMakeBorder(tile, 0, below, 0, beside, cv2.BORDER_REFLECT)[: _SIZE[1], : _SIZE[0]])


def _random_crop(picture: Image, aspect: float, rng: Generator) -> Image:
    extent = np.array(picture.shape[1::-1])
    width, height = (extent * np.minimum([aspect, 1 / aspect], 1) * rng.uniform(0.6, 1)).astype(int).clip(4)
    left, top = (rng.random(2) * (extent - [width, height]).clip(0)).astype(int)
    return picture[top : top + height, left : left + width]


def _paste(picture: Image, thing: Image | Cutout, typical: float, pasted: list[Box], rng: Generator) -> None:
    """Blend a photo into the picture and add its box to `pasted`, unless it would hide too much of one there."""
    photo, mask = _trimmed(thing) if isinstance(thing, Cutout) else (thing, _soft_mask(rng))
    if rng.random() < 0.2:
        turns = rng.integers(1, 4)
        photo, mask = np.rot90(photo, turns), np.rot90(mask, turns)
    side = np.clip(typical * np.exp(rng.normal(0, 0.3)), *_SIDES)
    stretch = np.sqrt(photo.shape[1] / photo.shape[0]) * np.exp(rng.normal(0, 0.06))
    size = side * np.array([stretch, 1 / stretch])
    size = np.maximum(size * min(1, *(1.2 * _SIZE / size)), 4).astype(int)
    center = rng.random(2) * _SIZE
    if pasted and rng.random() < 0.4:  # touching the last one
        last, angle = np.reshape(pasted[-1], (2, 2)), rng.uniform(0, 2 * np.pi)
        reach = (last[1] - last[0] + size) / 2 * rng.uniform(0.7, 1)
        center = last.mean(axis=0) + reach * [np.cos(angle), np.sin(angle)]
    left, top = (center - size / 2).astype(int).tolist()
    box = (left, top, left + int(size[0]), top + int(size[1]))
    if not ((center >= 0) & (center < _SIZE)).all() or any(containment(box, old) > _MOST_HIDDEN for old in pasted):
        return
    photo = _recolored(np.asarray(cv2.resize(photo, size.tolist(), interpolation=cv2.INTER_AREA)), rng)
    move = cv2.getRotationMatrix2D((size / 2).tolist(), rng.normal(0, 6), 1)
    if rng.random() < 0.5:
        move[0] = [0, 0, size[0] - 1] - move[0]
    move[:, 2] += [min(left, 0), min(top, 0)]
    place = picture[max(top, 0) : box[3], max(left, 0) : box[2]]
    moved = cv2.warpAffine(photo, move, place.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    share = cv2.warpAffine(cv2.resize(mask, size.tolist()), move, place.shape[1::-1]).astype(np.float32) / 255
    place[:] = cv2.blendLinear(moved, place, share, 1 - share)
    pasted.append(box)


def _recolored(photo: Image, rng: Generator) -> Image:
    if rng.random() < 0.25:  # its kind comes in other colours too, and it is for naming to tell those apart
        photo = np.asarray(cv2.transform(photo, np.diag(rng.uniform(0.25, 1.1, 3))[rng.permutation(3)]))
    return np.asarray(cv2.convertScaleAbs(color_cast(photo, rng.random() / 2, rng), alpha=np.exp(rng.normal(0, 0.2))))


def _trimmed(cutout: Cutout) -> tuple[Image, Image]:
    left, top, width, height = cv2.boundingRect(cutout.mask)
    part = slice(top, top + height), slice(left, left + width)
    return cutout.photo[part], cutout.mask[part]


def _random_outline(picture: Image, rng: Generator) -> Image:
    corners = (rng.random((rng.integers(5, 30), 2)) * picture.shape[1::-1]).astype(np.int32)
    return np.asarray(cv2.fillConvexPoly(np.zeros(picture.shape[:2], np.uint8), cv2.convexHull(corners), [255]))


def _soft_mask(rng: Generator) -> Image:
    """Between an ellipse and a rectangle, and fading out over the photo's margin."""
    power = rng.uniform(2.5, 8)
    distance = (np.abs(np.mgrid[-1:1:48j, -1:1:48j]) ** power).sum(axis=0) ** (1 / power)
    return np.asarray(255 * np.clip((1 - distance) / (2 * _MARGIN * rng.uniform(0.3, 1.2)), 0, 1), np.uint8)
