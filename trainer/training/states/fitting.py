"""Fitting the state classifier: finding the cells in which the states differ, and testing it on frames left out."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge_agent.encoders.backbone import STRIDE, Backbone, grid_of, prepare
from edge_agent.pictures import Image
from edge_agent.recognition.states import StateClassifier, StateTable
from trainer.arrays import Array
from trainer.encoding.augmentation import CLEAN_VIEWS, corrupt
from trainer.encoding.faults import FAULTS, color_cast, occlusion, tone_curve, uneven_light
from trainer.encoding.negatives import scenery
from trainer.parallel import parallel_map
from trainer.progress import Progress, track

VIEWS = 16
_SHIFT = 0.01
"""How far a fixed camera is taken to drift, as a share of the frame."""
_LEAST_WEIGHT = 0.1
"""Cells with less than this share of a pair's best weight do not count."""
_CONTEXT = 3
"""The cells around the region that the backbone must see too."""
_FOLDS = 4
_BLOCKED_VIEWS = 3 * VIEWS
"""Pictures of other things, and blank ones, are learnt as one more state: that of a blocked view."""
_FAULTS = [number for number, fault in enumerate(FAULTS) if fault is not occlusion]


class FittedStates(NamedTuple):
    """The classifier, and its scores for frames that it was not fitted to, as frames x views x states."""

    table: StateTable
    held_out: Array


def fit_states(
    backbone: Backbone, scale: Array, frames: Sequence[Image], labels: Array, seed: int, progress: Progress
) -> FittedStates:
    """Fit to `frames`, whose `labels` are numbered from 0. `scale` is the spread of each of the backbone's channels.

    Scores are NaN for a frame whose state has no other.
    """
    grid, count = grid_of(frames[0]), len(frames)
    blocked = scenery()[:: len(scenery()) // _BLOCKED_VIEWS]
    labels = np.append(labels, np.full(_BLOCKED_VIEWS // VIEWS, labels.max() + 1))

    def encode(window: tuple[int, int, int, int], step: str) -> Array:
        """As frames x views x cells x channels."""
        left, top, right, bottom = np.multiply(window, STRIDE)

        def views(number: int) -> Array:
            rng = np.random.default_rng([seed, number])
            sources = [frames[number]] * VIEWS if number < count else blocked[number - count :: len(labels) - count]
            pictures = (prepare(_augmented(sources[view], view, rng), grid) for view in range(VIEWS))
            maps = np.array([backbone(picture[top:bottom, left:right]) for picture in pictures])
            return (maps.reshape(*maps.shape[:2], -1).swapaxes(1, 2) / scale).astype(np.float16)

        return np.array(list(track(parallel_map(views, range(len(labels))), step, len(labels), progress)))

    window = (0, 0, *grid)
    features = encode(window, "Finding where the states differ")
    region = StateClassifier(_fit(features, labels, scale, grid, window)).region
    lows, highs = np.rint(np.reshape(region, (2, 2)) * grid).astype(int)
    around = (*(lows - _CONTEXT).clip(0).tolist(), *np.minimum(highs + _CONTEXT, grid).tolist())
    if around != window:  # a window's cells are not quite the frame's, so they are what is learnt
        features = encode(window := around, "Learning the states")

    held_out = np.full((count, VIEWS, labels.max()), np.nan)
    turns = np.array([np.count_nonzero(labels[:number] == label) for number, label in enumerate(labels)]) % _FOLDS
    for turn in range(_FOLDS):
        left_out = (turns == turn) & (np.bincount(labels) > 1)[labels] & (labels < labels.max())
        table = _fit(features[~left_out], labels[~left_out], scale, grid, window)
        classifier = StateClassifier(table)
        for frame, view in product(np.flatnonzero(left_out), range(VIEWS)):
            held_out[frame, view] = classifier.score(features[frame, view, table.cells].astype(np.float32))
    return FittedStates(_fit(features, labels, scale, grid, window), held_out)


def _augmented(frame: Image, view: int, rng: Generator) -> Image:
    """The frame itself, then slightly shifted and in other light, and from `CLEAN_VIEWS` on with a camera fault too."""
    if not view:
        return frame
    size = np.array(frame.shape[1::-1])
    move = cv2.getRotationMatrix2D((size / 2).tolist(), rng.normal(0, 0.3), 1 + rng.normal(0, _SHIFT / 2))
    move[:, 2] += rng.uniform(-_SHIFT, _SHIFT, 2) * size
    frame = np.asarray(cv2.warpAffine(frame, move, size.tolist(), borderMode=cv2.BORDER_REPLICATE))
    for light in (uneven_light, color_cast, tone_curve):
        frame = light(frame, rng.random() / 2, rng)
    return frame if view < CLEAN_VIEWS else corrupt(frame, int(rng.choice(_FAULTS)), rng)


def _fit(
    features: Array, labels: Array, scale: Array, grid: tuple[int, int], window: tuple[int, int, int, int]
) -> StateTable:
    """A cell's weight is the inverse square of its variance along the line between two states' means."""
    groups = [features[labels == label].reshape(-1, *features.shape[2:]) for label in range(labels.max() + 1)]
    means = np.array([group.mean(axis=0, dtype=np.float32) for group in groups])
    gaps = means[:, None] - means[None]
    variances, spreads = np.zeros(gaps.shape[:3]), np.zeros(means.shape[:2])
    for label, group in enumerate(groups):
        deviations = group - means[label]
        spreads[label] = np.einsum("vcf,vcf->c", deviations, deviations) / len(group)
        along = deviations.swapaxes(0, 1) @ gaps[label].transpose(1, 2, 0)  # cells x views x other states
        variances[label] = (along**2).mean(axis=1).T / ((gaps[label] ** 2).sum(axis=2) ** 2 + 1e-9)
    weights = np.zeros_like(variances)
    for one, other in combinations(range(len(groups)), 2):
        own = (variances[one, other] + variances[other, one] + 1e-6) ** -2 * gaps[one, other].any(axis=1)
        own[own < _LEAST_WEIGHT * own.max()] = 0
        weights[one, other] = weights[other, one] = own / (own.sum() or 1)
    cells = np.flatnonzero(weights.any(axis=(0, 1)))
    arrays = scale, means[:, cells], spreads[:, cells] + 1e-6, weights[..., cells]
    return StateTable(grid, window, cells.tolist(), *(np.asarray(array, "<f4").tobytes() for array in arrays))
