"""A gallery's regions, on one scale and with their tags."""

from typing import Any, NamedTuple

import numpy as np

from edge_agent.modelfile.tables import NO_LABEL
from trainer.feedback.bags import DESCRIPTORS
from trainer.learning.arrays import Array, group_means, nearest, unit

_LEAST_TAG_COSINE = 0.2


class Bags(NamedTuple):
    """Arrays that begin with pictures x regions. A tag is a label's number, or `NO_LABEL`."""

    descriptors: Array
    tags: Array
    boxes: Array

    def at(self, index: Any) -> "Bags":
        return Bags(*(array[index] for array in self))

    def nearness(self, descriptors: Array) -> Array:
        """Minus the squared distance of each bag's nearest region, but for a constant."""
        rows = self.descriptors.reshape(-1, len(descriptors))
        return np.asarray(
            (2 * (rows @ descriptors) - np.einsum("rd,rd->r", rows, rows)).reshape(self.tags.shape).max(axis=1)
        )


class Annotator:
    """Learns from a gallery how far apart descriptors usually are, and what each label's regions look like."""

    def __init__(self, described: Array, labels: Array) -> None:
        descriptors = described["descriptors"].astype(np.float32)
        self._mean, self._spread = descriptors.mean(axis=(0, 1)), descriptors.var(axis=(0, 1))
        for part in DESCRIPTORS.values():  # two regions are then a squared distance of 1 apart, on average
            self._spread[part] = np.sqrt(2 * self._spread[part].sum() + 1e-6)
        labeled = labels != NO_LABEL
        self._labels, groups = np.unique(labels[labeled], return_inverse=True)
        photos = (descriptors.mean(axis=1)[labeled] - self._mean) / self._spread
        self._typical = unit(group_means(photos, groups)) if len(photos) else photos

    def __call__(self, described: Array, labels: Array) -> Bags:
        """A region can take its photo's label or, where that has none, any. It must look typical of the label."""
        descriptors = (described["descriptors"] - self._mean) / self._spread
        tags = np.full(descriptors.shape[:2], NO_LABEL)
        if len(self._labels):
            directions, unlabeled = unit(descriptors), labels == NO_LABEL
            choices = self._labels.searchsorted(labels)[:, None].repeat(tags.shape[1], axis=1)
            rows = directions[unlabeled].reshape(-1, directions.shape[2])
            choices[unlabeled] = nearest(rows, self._typical, 1).reshape(-1, tags.shape[1])
            typical = np.einsum("prd,prd->pr", directions, self._typical[choices]) >= _LEAST_TAG_COSINE
            tags[typical] = self._labels[choices[typical]]
        return Bags(descriptors, tags, described["boxes"])
