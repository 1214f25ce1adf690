"""Choosing the few hundred keypoints of a photo that a camera is most likely to find again."""

import cv2
import numpy as np

from edge_agent.keypoints import hamming
from edge_agent.keypoints.detection import Keypoints, Pyramid, as_pairs, as_points, detect
from edge_agent.keypoints.geometry import miniature
from edge_agent.keypoints.index import SIDE, Reference
from edge_agent.pictures import Image
from edge_agent.pictures.resizing import fit_within
from trainer.arrays import Array

KEPT = 230
_FEWEST = 30
_COPIES = ((0.0, 1.0, 0.0), (0.0, 1.0, 2.0), (0.8, 0.8, 0.8), (2.4, 0.8, 1.2))
"""Each copy's turn in radians, its squeeze across, and its blur in pixels."""
_COUNT, _LEVELS, _STEP = 400, 6, 1.25
_UNLIKE = 90
"""The bits by which a descriptor differs from one that it cannot stand for at all."""
_PEERS = 10
_PER_ROUND = 20
_PLAIN = 12


def describe(photo: Image) -> Reference | None:
    """Make a photo's reference from keypoints that recur in tilted and blurred copies, each unlike those before it.

    Gives None if the photo has too few.
    """
    thing = trim_margins(fit_within(photo, 2 * SIDE))
    scale = SIDE / max(thing.shape[:2])
    size = np.maximum(np.rint(scale * np.array(thing.shape[1::-1])), 1).astype(int)
    picture: Image = np.asarray(
        cv2.resize(thing, size.tolist(), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    )
    found = Keypoints(*map(np.concatenate, zip(*(_of_copy(picture, *copy) for copy in _COPIES), strict=True)))
    if len(found.positions) < _FEWEST * len(_COPIES):
        return None
    return Reference.of((int(size[0]), int(size[1])), found.select(_most_typical(found)), miniature(picture))


def trim_margins(photo: Image) -> Image:
    """Crop off a photo's margins of one colour, which are no part of the thing."""
    differs = cv2.absdiff(photo, np.full_like(photo, photo[0, 0])).max(axis=2) > _PLAIN
    left, top, width, height = cv2.boundingRect(differs.astype(np.uint8))
    return photo[top : top + height, left : left + width] if min(width, height) > 16 else photo


def _of_copy(picture: Image, turn: float, squeeze: float, blur: float) -> Keypoints:
    """The keypoints of a copy, in the picture's own coordinates."""
    linear = np.diag([squeeze, 1]) @ [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
    size = np.array(picture.shape[1::-1])
    extent = np.ceil(np.abs(linear) @ size).astype(int) + 16
    shift = (extent - linear @ size) / 2
    copy = cv2.warpAffine(picture, np.column_stack([linear, shift]), extent.tolist(), borderValue=cv2.mean(picture))
    copy = cv2.GaussianBlur(copy, (0, 0), blur) if blur else copy
    seen = detect(np.asarray(copy), Pyramid(int(extent.prod()), _COUNT, _LEVELS, _STEP))
    back = np.linalg.inv(linear).T
    positions, arrows = (as_pairs(seen.positions) - shift) @ back, as_pairs(seen.arrows) @ back
    inside = ((positions > 3) & (positions < size - 3)).all(axis=1)
    return Keypoints(as_points(positions), as_points(arrows), seen.descriptors).select(inside)


def _most_typical(found: Keypoints) -> Array:
    """Greedily, the keypoint that stands for the most others at its place that nothing chosen stands for yet."""
    distances, nearest = hamming.nearest(found.descriptors, found.descriptors, _PEERS)
    same_place = np.abs(found.positions[nearest] - found.positions[:, None]) < 0.15 * np.abs(found.arrows[:, None])
    stands_for = same_place * np.clip(1 - distances / _UNLIKE, 0, 1)
    covered, chosen = np.zeros(len(nearest)), list[int]()
    while len(chosen) < min(KEPT, len(nearest)):
        gains = np.maximum(stands_for - covered[nearest], 0).sum(axis=1) + 1e-6 * np.arange(len(nearest))
        gains[chosen] = -1
        # Keypoints that beat all their peers do not compete, so many can be taken in one round.
        leaders = np.flatnonzero((gains >= (gains[nearest] * same_place).max(axis=1)) & (gains >= 0))
        leaders = leaders[(-gains[leaders]).argsort()[:_PER_ROUND]]
        np.maximum.at(covered, nearest[leaders], stands_for[leaders])
        chosen += leaders.tolist()
    return np.array(chosen[:KEPT])
