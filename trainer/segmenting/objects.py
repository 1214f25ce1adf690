"""The FALCN paper's split of a picture into natural background and man-made objects.

The background is two clusters of colour, each Gaussian, and an object is whatever deviates from both. They are fitted
to the picture's rim, or a large object would become one of them.
"""

import cv2
import numpy as np

from edge_agent.pictures import Image
from trainer.arrays import Array, group_indices
from trainer.estimators.cmeans import FuzzyCMeans

_RIM_SHARE = 0.06
_DEVIANT = 11.34
"""The squared Mahalanobis distance that 1% of a Gaussian's pixels exceed, with three channels."""
_LEAST_VARIANCE = 9.0
_LEAST_SHARE = 0.15
"""A cluster with less of the rim is an object that touches it."""
_TRIMMINGS = 3


def find_man_made_objects(picture: Image) -> Array:
    """Give a boolean mask of the pixels of a BGR picture that belong to man-made objects."""
    colors = cv2.cvtColor(picture, cv2.COLOR_BGR2Lab).astype(np.float64)
    sample = colors[rim(picture.shape)]
    clusters = [sample[own] for own in group_indices(FuzzyCMeans(n_clusters=2).fit(sample).labels_)]
    background = [cluster for cluster in clusters if len(cluster) >= _LEAST_SHARE * len(sample)]
    deviant = np.min([_deviations(colors, _trimmed(cluster)) for cluster in background], axis=0) > _DEVIANT
    return np.asarray(cv2.medianBlur(deviant.astype(np.uint8), 5), bool)


def rim(shape: tuple[int, ...]) -> Array:
    """Give a boolean mask of the border of a picture of this shape."""
    mask, width = np.ones(shape[:2], bool), max(1, round(_RIM_SHARE * min(shape[:2])))
    mask[width:-width, width:-width] = False
    return mask


def _trimmed(cluster: Array) -> Array:
    for _ in range(_TRIMMINGS):
        cluster = cluster[_deviations(cluster, cluster) <= _DEVIANT]
    return cluster


def _deviations(colors: Array, cluster: Array) -> Array:
    offsets = colors - cluster.mean(axis=0)
    covariance = np.cov(cluster, rowvar=False, bias=True) if len(cluster) > 1 else 0
    return np.asarray((offsets @ np.linalg.inv(covariance + _LEAST_VARIANCE * np.eye(3)) * offsets).sum(axis=-1))
