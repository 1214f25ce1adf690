"""FALCN's clustering: fuzzy ART in which noise and outliers start no lasting clusters."""

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from trainer.arrays import Array, group_means, nearest, renumber, squared_distances
from trainer.estimators.fuzzy_art import FuzzyART, complement_code
from trainer.estimators.kernels import write_exponents
from trainer.graph_builder import GraphBuilder

_SAMPLES_PER_CLUSTER = 32
"""Boxes are grown on a sample this large. The rest of the data only moves the centres."""


class FALCN(ClusterMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fuzzy ART clustering, whose clusters are hyperboxes that grow one sample at a time.

    A sample joins the box that it fits best, if the box then still passes `vigilance`; else it starts a new one. A new
    box learns fast but is uncommitted. Once `min_support` samples have joined, it is committed and learns at
    `learning_rate`, so that an outlier hardly stretches it. Boxes that never commit are dissolved.

    The boxes use the first `n_leading` features, scaled to [0, 1] from `bounds` or else from each one's own range. They
    decide how many clusters there are, and where. `n_refinements` passes then move each sample to its nearest centre in
    the full space, and a Gaussian unit on each centre gives the memberships. If `n_clusters` is set, a vigilance is
    searched for that gives about so many.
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
        bounds: tuple[float, float] | None = None,
        random_state: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.vigilance = vigilance
        self.choice = choice
        self.learning_rate = learning_rate
        self.min_support = min_support
        self.n_leading = n_leading
        self.n_refinements = n_refinements
        self.bounds = bounds
        self.random_state = random_state

    def fit(self, X: Array, y: object = None) -> "FALCN":
        """Cluster `X`, which is samples x features, into `cluster_centers_` and `labels_`."""
        X = validate_data(self, X, dtype=[np.float32, np.float64])
        order = np.random.default_rng(self.random_state).permutation(len(X))
        sample = X[order[: self.n_clusters and self.n_clusters * _SAMPLES_PER_CLUSTER]]
        leading = sample[:, : self.n_leading]
        low, high = self.bounds or (leading.min(axis=0), leading.max(axis=0))
        span: Array = np.maximum(high - low, 1e-12)
        inputs = complement_code(((leading - low) / span).clip(0, 1).astype(X.dtype))

        art, wanted = FuzzyART(self.choice, self.learning_rate, self.min_support), self.n_clusters
        self.vigilance_ = self.vigilance if wanted is None else art.find_vigilance(inputs, wanted)
        boxes, box_of = art.grow(inputs, self.vigilance_, len(inputs))
        committed = art.committed(box_of)
        self.boxes_ = boxes[committed]

        centers = group_means(sample, box_of)[committed]
        for _ in range(self.n_refinements):
            centers = group_means(X, renumber(nearest(X, centers, 1)[:, 0]))
        return self.fit_units(X, centers)

    def fit_units(self, X: Array, centers: Array) -> "FALCN":
        """Put a Gaussian unit on each of these centres that is some row's nearest, however they were found."""
        X = validate_data(self, X, dtype=[np.float32, np.float64])
        used, self.labels_ = np.unique(nearest(X, centers, 1)[:, 0], return_inverse=True)
        self.cluster_centers_ = centers[used]
        variance = ((X - self.cluster_centers_[self.labels_]) ** 2).sum(axis=1).mean()
        # The floor keeps far clusters' memberships above zero, so that they can still be ranked.
        self.gamma_ = float(0.5 / max(variance, (X**2).sum(axis=1).mean() / 20, 1e-12))
        return self

    def transform(self, X: Array) -> Array:
        """Give the memberships as samples x clusters, each from 0 to 1."""
        return np.asarray(np.exp(self.decision_function(X)))

    def predict(self, X: Array) -> Array:
        """Give the number of each sample's nearest cluster."""
        return np.asarray(self._distances(X).argmin(axis=1))

    def decision_function(self, X: Array) -> Array:
        """Give the log memberships as samples x clusters. They still rank clusters that are very far away."""
        return np.asarray(self._distances(X) * -self.gamma_)

    def write_exponents(self, graph: GraphBuilder, rows: str) -> str:
        """Add `decision_function` to a graph, and give the name of its result."""
        offsets = -self.gamma_ * (self.cluster_centers_**2).sum(axis=1)
        return write_exponents(graph, rows, self.cluster_centers_, offsets, self.gamma_)

    def _distances(self, X: Array) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=[np.float32, np.float64], reset=False)
        return squared_distances(X, self.cluster_centers_.astype(X.dtype))
