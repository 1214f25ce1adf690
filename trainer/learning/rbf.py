"""The radial basis function network that scores labels."""

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import kmeans_plusplus
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from trainer.learning.arrays import Array, chunks, group_means, members, nearest, renumber, squared_distances
from trainer.learning.units import Kernel, choose_links, fit_weights

_ROWS_PER_CENTER = 40
"""More rows than this add time, and nothing to the fit."""


class RBFNetwork(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Radial units, by default the Gaussian `exp(-gamma * |x - centre|^2)`, under a sparse output layer.

    Each label has up to `centers_per_label` units of its own. Its output is linked to `n_links` units: its own and its
    nearest rivals'. Their weights are a ridge fit, with penalty `alpha`, of 1 on the label's rows and 0 on the rivals'.
    So a label costs the same however many others there are, and a sample far from every centre scores 0.

    `kernel` may also be "polyharmonic", of some `degree`, or "multiquadric": `Kernel` has the formulas.
    """

    def __init__(
        self,
        gamma: float = 2.0,
        alpha: float = 0.1,
        centers_per_label: int = 16,
        n_links: int = 48,
        kernel: str = "gaussian",
        degree: int = 1,
        random_state: int = 0,
    ) -> None:
        self.gamma = gamma
        self.alpha = alpha
        self.centers_per_label = centers_per_label
        self.n_links = n_links
        self.kernel = kernel
        self.degree = degree
        self.random_state = random_state

    def fit(self, X: Array, y: Array, groups: Array | None = None, stranger: object = None) -> "RBFNetwork":
        """Rows of one group, such as a photo's copies, share a unit. The label `stranger` has units but no output."""
        X, y = validate_data(self, X, y, dtype=[np.float32, np.float64])
        check_classification_targets(y)
        self.kernel_ = Kernel(self.kernel, self.gamma, self.degree)
        names, y = np.unique(y, return_inverse=True)
        named = np.array([name != stranger for name in names])
        owner = self._assign_centers(X, y, np.arange(len(X)) if groups is None else groups, named)
        rng = np.random.default_rng(self.random_state)
        rows_of = [rng.permutation(rows)[:_ROWS_PER_CENTER] for rows in members(owner)]
        label_of = y[[rows[0] for rows in rows_of]]

        self.classes_ = names[named]
        self.centers_ = group_means(X, owner)
        self.owners_ = np.where(named, named.cumsum() - 1, -1)[label_of]  # each unit's place in classes_, or -1
        nearby = nearest(group_means(X, y)[named], self.centers_, self.n_links)
        own_centers = members(label_of)
        links, weights = [], []
        for label, near in zip(np.flatnonzero(named), nearby, strict=True):
            linked = choose_links(own_centers[label], near)
            rows = np.concatenate([rows_of[center] for center in linked])
            hidden = self.kernel_.activations(X[rows], self.centers_[linked])
            links.append(linked)
            weights.append(fit_weights(hidden, y[rows] == label, self.alpha))
        self.links_, self.weights_ = np.array(links), np.array(weights, X.dtype)
        return self

    def evidence(self, X: Array) -> Array:
        """Each label's output for each row: near 1 on what it was fitted to, and near 0 on anything else."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=[np.float32, np.float64], reset=False)
        if self.kernel_.grows:  # each label has its own window
            distances = (squared_distances(X[part], self.centers_) for part in chunks(len(X), 16 * self.links_.size))
            hidden = (self.kernel_.respond(squared[:, self.links_]) for squared in distances)
            return np.concatenate([(units * self.weights_).sum(axis=-1) for units in hidden])
        starts = np.arange(len(self.links_) + 1) * self.links_.shape[1]
        shape = (len(self.classes_), len(self.centers_))
        output = sparse.csr_array((self.weights_.ravel(), self.links_.ravel(), starts), shape)
        parts = chunks(len(X), len(self.centers_))
        return np.concatenate([self.kernel_.activations(X[part], self.centers_) @ output.T for part in parts])

    def predict(self, X: Array) -> Array:
        best = self.evidence(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _assign_centers(self, X: Array, y: Array, groups: Array, named: Array) -> Array:
        """Each row's unit: one for each group, or one for several similar groups where a label has many."""
        groups = renumber(groups)
        means = group_means(X, groups)
        label_of = np.empty(len(means), int)
        label_of[groups] = y
        center_of = np.arange(len(means))
        for label, own in enumerate(members(label_of)):
            if named[label] and len(own) > self.centers_per_label:
                seeds, picks = kmeans_plusplus(means[own], self.centers_per_label, random_state=self.random_state)
                center_of[own] = own[picks[nearest(means[own], seeds, 1)[:, 0]]]
        return np.asarray(renumber(center_of)[groups])
