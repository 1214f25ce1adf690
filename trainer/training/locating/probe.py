"""Fitting the probe that tells a picture that one thing fills from one that is worth searching for small things."""

from collections.abc import Sequence

import numpy as np

from edge_agent.encoders import FeatureExtractor
from edge_agent.pictures import Image
from edge_agent.recognition.clutter import ClutterProbe
from trainer.arrays import Array
from trainer.encoding.augmentation import CLEAN_VIEWS, augment
from trainer.encoding.cutouts import Cutout
from trainer.parallel import parallel_map
from trainer.training.locating.scenes import compose_scene

_PAIRS = 160
_SMALL = (20, 70)
_RIDGE = 0.5
_LEANING = 0.25
"""Towards searching, on a scale from -1 to 1. Real scenes score between composed ones and the gallery's photos."""


def fit_probe(
    extractor: FeatureExtractor, things: Sequence[Image | Cutout], others: Sequence[Image], seed: int
) -> ClutterProbe:
    """Fit a ridge regression to 1 on scenes with small `things` among `others`, and to -1 on views of the things."""

    def pair(number: int) -> tuple[Array, Array]:
        rng = np.random.default_rng([seed, number, 1])
        thing = things[int(rng.integers(len(things)))]
        views = list(augment(thing.photo if isinstance(thing, Cutout) else thing, 2 * CLEAN_VIEWS, rng))
        return extractor(compose_scene(things, others, rng, _SMALL).picture), extractor(views[number % len(views)])

    features = np.concatenate(list(parallel_map(pair, range(_PAIRS))), dtype=np.float64)
    mean, deviations = features.mean(axis=0), features.std(axis=0)
    scale = (deviations + 0.1 * deviations.mean()) * np.sqrt(len(mean))
    rows = (features - mean) / scale
    weights = np.linalg.solve(rows @ rows.T + _RIDGE * np.eye(len(rows)), np.tile([1, -1], _PAIRS)) @ rows / scale
    return ClutterProbe(weights.astype("<f4").tobytes(), float(_LEANING - mean @ weights))
