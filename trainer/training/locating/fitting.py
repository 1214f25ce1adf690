"""Fitting the locator to composed scenes. Their number is fixed, so the time does not grow with the gallery."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from edge_agent.encoders.backbone import STRIDE, Backbone
from edge_agent.pictures import Image
from edge_agent.recognition import locator
from edge_agent.results import Box
from trainer.arrays import Array
from trainer.encoding.cutouts import Cutout
from trainer.estimators.cell_statistics import CellStatistics
from trainer.estimators.locator_head import LocatorHead
from trainer.parallel import parallel_map
from trainer.progress import Progress, track
from trainer.training.locating.scenes import GRID, compose_scene


class Effort(NamedTuple):
    """How many scenes are composed, and how many batches of their cells are learnt from."""

    scenes: int
    steps: int


FROM_SCRATCH, UPDATE = Effort(900, 1500), Effort(300, 500)
_IGNORED = 0.4
"""Cells this near a thing's centre that are not positive are left out."""
_MOST_POSITIVES = 6
"""Of one thing's cells, about this many are learnt from. Otherwise large things would outweigh small ones."""
_NEGATIVE_SHARE = 0.35
_GENERIC_SHARE = 0.4
"""Cells of photos of anything are added as negatives, since the scenes have few kinds of ground."""


def fit_locator(
    backbone: Backbone,
    generic: CellStatistics,
    things: Sequence[Image | Cutout],
    others: Sequence[Image],
    seed: int,
    progress: Progress,
    earlier: LocatorHead | None = None,
) -> LocatorHead:
    """Fit a head that finds the `things` among the `others`. From an `earlier` head, it takes a third of the time."""
    effort, rng = UPDATE if earlier else FROM_SCRATCH, np.random.default_rng(seed)

    head = earlier or LocatorHead.start(generic.space, rng)

    def examples(number: int) -> tuple[Array, Array]:
        own_rng = np.random.default_rng([seed, number])
        scene = compose_scene(things, others, own_rng)
        targets, chances = cell_targets(scene.boxes)
        used = own_rng.random(len(chances)) < chances
        return head.space.describe(backbone(scene.picture))[used].astype(np.float16), targets[used]

    with threadpool_limits(1):  # the matrices are too small to gain from threads
        scenes = list(track(parallel_map(examples, range(effort.scenes)), "Learning to find", effort.scenes, progress))
        count = round(_GENERIC_SHARE * sum(len(targets) for _, targets in scenes))
        scenes.append((generic.sample(count, rng).astype(np.float16), np.zeros((count, 5), np.float32)))
        inputs, targets = map(np.concatenate, zip(*scenes, strict=True))
        return head.fit(inputs, targets, effort.steps, rng)


def cell_targets(boxes: Sequence[Box]) -> tuple[Array, Array]:
    """What each cell of a scene should answer, as cells x 5, and its chance of being learnt from."""
    cells = np.stack(np.meshgrid(*map(np.arange, GRID)), axis=-1).reshape(-1, 2) + 0.5
    targets, chances = np.zeros((len(cells), 5), np.float32), np.full(len(cells), _NEGATIVE_SHARE)
    for corners in np.reshape(boxes, (-1, 2, 2)) / STRIDE:
        size = corners[1] - corners[0]
        offsets = (corners.mean(axis=0) - cells) / size
        distances = np.hypot(*offsets.T)
        near = distances <= max(locator.POSITIVE, distances.min())
        # A part of a large thing looks much like a small whole one, so every such cell is learnt from.
        chances[(np.abs(offsets) < 0.5).all(axis=1) & (chances == _NEGATIVE_SHARE)] = 1
        chances[((distances < _IGNORED) | (np.hypot(*(offsets * size).T) < 1)) & (targets[:, 0] == 0)] = 0
        chances[near] = _MOST_POSITIVES / near.sum()
        targets[near, 0], targets[near, 3:] = 1, np.log(size / locator.TYPICAL_CELLS)
        targets[near, 1:3] = locator.OFFSET_GAIN * offsets[near]
    return targets, chances
