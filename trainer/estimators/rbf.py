"""The radial basis function network that scores labels."""

import numpy as np
from sklearn.cluster import kmeans_plusplus
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from trainer.arrays import Array, group_indices, group_means, nearest, renumber
from trainer.estimators.base import EvidenceClassifier
from trainer.estimators.kernels import Kernel
from trainer.estimators.links import choose_links
from trainer.estimators.rbf_head import RBFHead
from trainer.graph_builder import GraphBuilder

_ROWS_PER_CENTER = 40
"""More rows than this add time, and nothing to the fit."""


class RBFNetwork(EvidenceClassifier):
    """An open-set classifier of radial units, by default `exp(-gamma * |x - centre|^2)`, and a sparse output layer.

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
        """Place the units on `X` (samples x features), and fit the outputs to the labels `y` by ridge regression.

        Rows of one of the `groups`, such as a photo's augmented views, share a unit. Rows with the label `stranger` are
        negatives: they have units but no output.
        """
        X, y = validate_data(self, X, y, dtype=[np.float32, np.float64])
        check_classification_targets(y)
        kernel = Kernel(self.kernel, float(self.gamma), int(self.degree))
        names, y = np.unique(y, return_inverse=True)
        named = np.array([name != stranger for name in names])
        owner = self._assign_centers(X, y, np.arange(len(X)) if groups is None else groups, named)
        rng = np.random.default_rng(self.random_state)
        rows_of = [rng.permutation(rows)[:_ROWS_PER_CENTER] for rows in group_indices(owner)]
        label_of = y[[rows[0] for rows in rows_of]]

        self.classes_ = names[named]
        centers, own_centers = group_means(X, owner), group_indices(label_of)
        owners = np.where(named, named.cumsum() - 1, -1)[label_of]  # each unit's place in classes_, or -1
        labels, nearby = np.flatnonzero(named), nearest(group_means(X, y)[named], centers, self.n_links)
        links = np.array([choose_links(own_centers[label], near) for label, near in zip(labels, nearby, strict=True)])
        self.head_ = head = RBFHead(centers, owners, links, np.zeros(links.shape, X.dtype), kernel, float(self.alpha))
        for output, (label, linked) in enumerate(zip(labels, links, strict=True)):
            rows = np.concatenate([rows_of[center] for center in linked])
            head.weights[output] = head.fit_weights(linked, X[rows], y[rows] == label)
        return self

    def evidence(self, X: Array) -> Array:
        check_is_fitted(self)
        return self.head_.evidence(validate_data(self, X, dtype=[np.float32, np.float64], reset=False))

    def write_onnx(self, graph: GraphBuilder, rows: str, shortlist: str | None = None) -> str:
        return self.head_.write_onnx(graph, rows, shortlist)

    def _assign_centers(self, X: Array, y: Array, groups: Array, named: Array) -> Array:
        """Each row's unit: one for each group, or one for several similar groups where a label has many."""
        groups = renumber(groups)
        means = group_means(X, groups)
        label_of = np.empty(len(means), int)
        label_of[groups] = y
        center_of = np.arange(len(means))
        for label, own in enumerate(group_indices(label_of)):
            if named[label] and len(own) > self.centers_per_label:
                seeds, picks = kmeans_plusplus(means[own], self.centers_per_label, random_state=self.random_state)
                center_of[own] = own[picks[nearest(means[own], seeds, 1)[:, 0]]]
        return np.asarray(renumber(center_of)[groups])
