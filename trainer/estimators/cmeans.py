"""Fuzzy c-means (Bezdek, 1981): the two steps that every variant alternates, and the plain estimator.

Costs, memberships and weights are clusters x samples here, so that sums over a few clusters run along whole rows.
"""

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.cluster import kmeans_plusplus
from sklearn.utils.validation import check_is_fitted, validate_data

from trainer.arrays import Array, chunks, nearest, squared_distances

_SEEDING_SAMPLES, _FITTING_SAMPLES = 16, 128
"""For each cluster. More samples no longer move the centres."""
_LEAST_SAMPLES = 10_000
_TINY = 1e-12


def memberships(costs: Array, fuzzifier: float = 2.0) -> Array:
    """Give the memberships `u` that minimise `Σ u^m cost`, which are in proportion to `cost^(-1 / (m - 1))`.

    `m` is the `fuzzifier`, and each sample's memberships sum to 1.
    """
    costs = np.maximum(costs, _TINY)
    shares = costs.min(axis=0) / costs  # at most 1, so that no power overflows
    if fuzzifier != 2:
        power = 1 / (fuzzifier - 1)
        # The floor keeps the powers clear of denormal numbers, which are a hundred times slower.
        shares = np.maximum(shares, np.finfo(shares.dtype).tiny ** (0.5 / power)) ** power
    shares /= shares.sum(axis=0)
    return np.asarray(shares)


def weighted_means(weights: Array, rows: Array) -> Array:
    """Give the centres that minimise `Σ weight · distance²`, as clusters x features."""
    return np.asarray(weights @ rows / np.maximum(weights.sum(axis=1, keepdims=True), _TINY))


class FuzzyCMeans(ClusterMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fuzzy c-means clustering, in which each sample belongs to each cluster by a degree.

    With the usual `fuzzifier` of 2, distances in many dimensions are so alike that all centres run to the mean. On
    round data that begins at about `1 + 2 / dimensions`, which is therefore the default, up to 2.

    It stops when the cost falls by less than `tol` of itself. A cluster that is no sample's best is dropped, so there
    may be fewer than `n_clusters`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        random_state: int = 0,
        fuzzifier: float | None = None,
        max_iter: int = 50,
        tol: float = 1e-3,
    ) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state
        self.fuzzifier = fuzzifier
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Array, y: object = None) -> "FuzzyCMeans":
        """Cluster `X`, which is samples x features, into `cluster_centers_` and `labels_`."""
        X = validate_data(self, X, dtype=[np.float32, np.float64])
        self.fuzzifier_ = min(2.0, 1 + 2 / X.shape[1]) if self.fuzzifier is None else self.fuzzifier
        if self.fuzzifier_ <= 1:
            raise ValueError(f"the fuzzifier must be above 1, not {self.fuzzifier_}")
        count = min(self.n_clusters, len(X))
        order = np.random.default_rng(self.random_state).permutation(len(X))
        sample = X[order[: max(_LEAST_SAMPLES, count * _FITTING_SAMPLES)]]
        seeding = sample[: max(_LEAST_SAMPLES // 10, count * _SEEDING_SAMPLES)]
        centers, cost = kmeans_plusplus(seeding, count, random_state=self.random_state)[0], np.inf
        for self.n_iter_ in range(1, self.max_iter + 1):  # noqa: B020 - counts the iterations
            earlier, (centers, cost) = cost, self._step(sample, centers)
            if earlier - cost <= self.tol * cost:
                break
        used, self.labels_ = np.unique(nearest(X, centers, 1)[:, 0], return_inverse=True)
        self.cluster_centers_ = centers[used]
        return self

    def transform(self, X: Array) -> Array:
        """Give the memberships as samples x clusters. They sum to 1, and fall with the distance from the centre."""
        return memberships(squared_distances(self.cluster_centers_, self._checked(X)), self.fuzzifier_).T

    def predict(self, X: Array) -> Array:
        """Give the number of each sample's nearest cluster."""
        return nearest(self._checked(X), self.cluster_centers_, 1)[:, 0]

    def _checked(self, X: Array) -> Array:
        check_is_fitted(self)
        # In double precision even far clusters keep a membership by which they can be ranked.
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))

    def _step(self, X: Array, centers: Array) -> tuple[Array, float]:
        """The next centres, and the cost of these."""
        means, masses, cost = [], [], 0.0
        for part in chunks(len(X), 4 * len(centers)):
            distances = squared_distances(centers, X[part])
            weights = memberships(distances, self.fuzzifier_) ** self.fuzzifier_
            means.append(weighted_means(weights, X[part]))
            masses.append(np.maximum(weights.sum(axis=1, keepdims=True), _TINY))
            cost += float(np.vdot(weights, distances))
        return np.asarray((np.array(means) * masses).sum(axis=0) / np.sum(masses, axis=0)), cost
