"""FALCN's clustering: fuzzy adaptive resonance that noise cannot talk into new clusters."""

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from trainer.learning.arrays import Array, group_means, nearest, renumber, squared_distances

_SEARCH_STEPS = 9
_SAMPLES_PER_CLUSTER = 32
"""Boxes are grown on a sample this large. The rest of the data only moves the centres."""


def complement_code(u: Array) -> Array:
    """`(u, 1 - u)`: every input then has the same size, and a weight vector is a box."""
    return np.concatenate([u, 1 - u], axis=-1)


class FALCN(ClusterMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Clusters as hyperboxes, grown one sample at a time.

    A sample joins the box that it fits best, if the box then still passes `vigilance`; else it starts a new one. A new
    box learns fast but is uncommitted. Once `min_support` samples have joined, it is committed and learns at
    `learning_rate`, so that an outlier hardly stretches it. Boxes that never commit are dissolved.

    The boxes use the first `n_leading` features, scaled to [0, 1]. They decide how many clusters there are, and where.
    `n_refinements` passes then move each sample to its nearest centre in the full space, and a Gaussian unit on each
    centre gives the memberships. If `n_clusters` is set, a vigilance is searched for that gives about so many.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        vigilance: float = 0.7,
        choice: float = 0.01,
        learning_rate: float = 0.3,
        min_support: int = 3,
        n_leading: int = 32,
        n_refinements: int = 4,
        random_state: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.vigilance = vigilance
        self.choice = choice
        self.learning_rate = learning_rate
        self.min_support = min_support
        self.n_leading = n_leading
        self.n_refinements = n_refinements
        self.random_state = random_state

    def fit(self, X: Array, y: object = None) -> "FALCN":
        X = validate_data(self, X, dtype=[np.float32, np.float64])
        order = np.random.default_rng(self.random_state).permutation(len(X))
        sample = X[order[: self.n_clusters and self.n_clusters * _SAMPLES_PER_CLUSTER]]
        leading = sample[:, : self.n_leading]
        inputs = complement_code((leading - leading.min(0)) / np.maximum(np.ptp(leading, axis=0), 1e-12))

        self.vigilance_ = self.vigilance if self.n_clusters is None else self._find_vigilance(inputs, self.n_clusters)
        boxes, box_of = self._resonate(inputs, self.vigilance_, len(inputs))
        support = np.bincount(box_of)
        committed = support >= min(self.min_support, support.max())
        self.boxes_ = boxes[committed]

        centers = group_means(sample, box_of)[committed]
        for _ in range(self.n_refinements):
            centers = group_means(X, renumber(nearest(X, centers, 1)[:, 0]))
        used, self.labels_ = np.unique(nearest(X, centers, 1)[:, 0], return_inverse=True)
        self.cluster_centers_ = centers[used]
        variance = ((X - self.cluster_centers_[self.labels_]) ** 2).sum(axis=1).mean()
        # The floor keeps far clusters' memberships above zero, so that they can still be ranked.
        self.gamma_ = float(0.5 / max(variance, (X**2).sum(axis=1).mean() / 20, 1e-12))
        return self

    def transform(self, X: Array) -> Array:
        """Each row's membership of each cluster, from 0 to 1."""
        return np.asarray(np.exp(-self.gamma_ * self._distances(X)))

    def predict(self, X: Array) -> Array:
        return np.asarray(self._distances(X).argmin(axis=1))

    def _distances(self, X: Array) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=[np.float32, np.float64], reset=False)
        return squared_distances(X, self.cluster_centers_.astype(X.dtype))

    def _resonate(self, inputs: Array, vigilance: float, max_boxes: int) -> tuple[Array, Array]:
        """The boxes and each input's box. It stops early, with fewer inputs placed, at more than `max_boxes`."""
        boxes, sizes, support = np.empty_like(inputs), np.empty(len(inputs)), np.zeros(len(inputs), int)
        box_of: list[int] = []
        count, least_match = 0, vigilance * inputs.shape[1] / 2
        for sample in inputs:
            match = np.minimum(sample, boxes[:count]).sum(axis=1)
            choice = np.where(match >= least_match, match / (self.choice + sizes[:count]), -1)
            if count and choice.max() >= 0:
                box = int(choice.argmax())
                rate = self.learning_rate if support[box] >= self.min_support else 1.0
                boxes[box] += rate * (np.minimum(sample, boxes[box]) - boxes[box])
            elif count < max_boxes:
                box, count = count, count + 1
                boxes[box] = sample
            else:
                break
            sizes[box] = boxes[box].sum()
            support[box] += 1
            box_of.append(box)
        return boxes[:count], np.array(box_of)

    def _find_vigilance(self, inputs: Array, wanted: int) -> float:
        """The highest vigilance, by bisection, at which no more than `wanted` boxes commit."""
        low, high = 0.0, 1.0
        for _ in range(_SEARCH_STEPS):
            middle = (low + high) / 2
            box_of = self._resonate(inputs, middle, 2 * wanted)[1]
            fits = len(box_of) == len(inputs) and (np.bincount(box_of) >= self.min_support).sum() <= wanted
            low, high = (middle, high) if fits else (low, middle)
        return low
