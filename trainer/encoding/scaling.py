"""Bringing encoders' features to one scale, so that none drowns another when they are joined."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_agent.encoders import Encoder, FeatureExtractor
from edge_agent.encoders.built_in import BUILT_IN
from trainer.arrays import Array

_ROWS = 4000
_LEAST_RANGE = 0.005
"""A feature that hardly varies in the gallery may still vary before the camera, and must not be blown up."""
_LEAST_VARIANCE = 1e-6


@dataclass(frozen=True)
class Scaling:
    """A scaling of each feature: `(features - center) * factor`."""

    center: Array
    factor: Array

    def __call__(self, features: Array) -> Array:
        return np.asarray((features - self.center) * self.factor)

    def __getitem__(self, columns: slice) -> "Scaling":
        return Scaling(self.center[columns], self.factor[columns])

    def fold(self, mean: Array, components: Array) -> tuple[Array, Array]:
        """Fold the scaling into a projection of scaled features, and give its mean and components for raw ones."""
        return self.center + mean / self.factor, components * self.factor


def fit_scaling(features: Array, encoders: Sequence[Encoder]) -> Scaling:
    """Fit the scaling of these encoders' concatenated features, which lie along the last axis.

    Features of mixed scales are each centred on their median and divided by their interquartile range. Then each
    encoder gets a total variance of the root of its width. Equal totals would let a few weak features outweigh a
    network, and equal variances for each feature would let the widest encoder outweigh the rest.
    """
    rows = features.reshape(-1, features.shape[-1])
    rows = rows[np.random.default_rng(0).permutation(len(rows))[:_ROWS]].astype(np.float32)
    center, factor = rows.mean(axis=0), np.ones(rows.shape[1], np.float32)
    for encoder, span in zip(encoders, FeatureExtractor(encoders).spans, strict=True):
        own = rows[:, span]
        if encoder.name in BUILT_IN and BUILT_IN[encoder.name].mixed_scales:
            lower, center[span], upper = np.percentile(own, [25, 50, 75], axis=0)
            factor[span] /= np.maximum(upper - lower, _LEAST_RANGE)
        variance = max(own.var(axis=0) @ factor[span] ** 2, _LEAST_VARIANCE)
        factor[span] *= (own.shape[1] ** 0.5 / variance) ** 0.5
    return Scaling(center, factor)
