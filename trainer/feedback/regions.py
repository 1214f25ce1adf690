"""A gallery's bags of regions, standardised and tagged with labels."""

from typing import Any, NamedTuple

import numpy as np

from edge_agent.modelfile.tables import NO_LABEL
from trainer.arrays import Array, chunks, group_means, nearest, normalize
from trainer.feedback.bags import DESCRIPTORS

_LEAST_TAG_COSINE = 0.2
_SAMPLE = 2000
_LEAST_VARIANCE = 1e-3


class Bags(NamedTuple):
    """The regions of pictures, in arrays that begin with pictures x regions.

    A tag is a label's number, or `NO_LABEL`.
    """

    descriptors: Array
    tags: Array
    boxes: Array

    def at(self, index: Any) -> "Bags":
        """Index all three arrays alike."""
        return Bags(*(array[index] for array in self))

    def best_similarity(self, descriptors: Array) -> Array:
        """Give minus the squared distance from one region's `descriptors` to each bag's nearest, up to a constant."""
        rows = self.descriptors.reshape(-1, len(descriptors))
        return np.asarray(
            (2 * (rows @ descriptors) - np.einsum("rd,rd->r", rows, rows)).reshape(self.tags.shape).max(axis=1)
        )


class Tagger:
    """Turns `BAG` records into standardised and tagged `Bags`, by the statistics and the labels of a gallery."""

    def __init__(self, described: Array, labels: Array) -> None:
        sample = described["descriptors"][:: 1 + len(described) // _SAMPLE].astype(np.float32)
        self._mean, self._spread = sample.mean(axis=(0, 1)), sample.var(axis=(0, 1))
        for part in DESCRIPTORS.values():  # two regions are then a squared distance of 1 apart, on average
            self._spread[part] = np.sqrt(2 * self._spread[part].sum() + _LEAST_VARIANCE)
        labeled = labels != NO_LABEL
        self._labels, groups = np.unique(labels[labeled], return_inverse=True)
        photos = (described["descriptors"].mean(axis=1, dtype=np.float32)[labeled] - self._mean) / self._spread
        self._typical = normalize(group_means(photos, groups)) if len(photos) else photos

    def __call__(self, described: Array, labels: Array) -> Bags:
        descriptors = described["descriptors"] - self._mean
        descriptors /= self._spread
        tags = [self._tags(descriptors[part], labels[part]) for part in chunks(len(labels), descriptors[0].size)]
        return Bags(descriptors, np.concatenate(tags), described["boxes"].copy())

    def _tags(self, descriptors: Array, labels: Array) -> Array:
        """A region can take its photo's label or, where that has none, any. It must look typical of the label."""
        regions, width = descriptors.shape[1:]
        if not len(self._labels):
            return np.full((len(labels), regions), NO_LABEL)
        directions, unlabeled = normalize(descriptors), labels == NO_LABEL
        choices = self._labels.searchsorted(labels)[:, None].repeat(regions, axis=1)
        choices[unlabeled] = nearest(directions[unlabeled].reshape(-1, width), self._typical, 1).reshape(-1, regions)
        typical = np.einsum("prd,prd->pr", directions, self._typical[choices]) >= _LEAST_TAG_COSINE
        return np.where(typical, self._labels[choices], NO_LABEL)
