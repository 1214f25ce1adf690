"""The projection from features to embeddings, which ignores noise and viewpoint and keeps what tells things apart."""

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted, validate_data

from trainer.arrays import Array, group_means, normalize, renumber
from trainer.graph_builder import GraphBuilder

_POSITIVES_WEIGHT = 2.5


class InvariantProjection(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Regularised linear discriminant analysis, followed by L2 normalization.

    It whitens the scatter among a photo's copies and among a label's photos, so that the directions in which those
    differ shrink. Then it keeps the `n_components` directions in which the photos differ most.
    `shrinkage` adds that multiple of the mean variance to every direction of the scatter.
    """

    def __init__(self, n_components: int = 128, shrinkage: float = 1.0, random_state: int = 0) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.random_state = random_state

    def fit(
        self, X: Array, y: Array, groups: Array, label_weight: Array, positives: Array | None = None
    ) -> "InvariantProjection":
        """Fit to `X`, which is views x features.

        `groups` gives each row's photo, `y` each photo's label, and `label_weight` each label's weight.
        `positives` lists, for each photo, some that are of its kind although no label says so.
        """
        X = validate_data(self, X, dtype=np.float32)
        groups = renumber(groups)
        photos = group_means(X, groups)
        labels = group_means(photos, y)
        weights = (label_weight / np.bincount(y))[y].astype(np.float32)
        self.mean_ = np.average(photos, axis=0, weights=weights)

        scatter = _scatter(X - photos[groups]) + _scatter(photos - labels[y])
        if positives is not None:
            scatter += _POSITIVES_WEIGHT * _scatter(
                photos - sum(photos[column] for column in positives.T) / positives.shape[1]
            )
        scatter[np.diag_indices_from(scatter)] += self.shrinkage * scatter.trace() / len(scatter) + 1e-9
        root = linalg.cholesky(scatter, lower=True, overwrite_a=True, check_finite=False)
        spread = (photos - self.mean_) * np.sqrt(weights)[:, None]
        whitened = linalg.solve_triangular(root, spread.T, lower=True, check_finite=False)
        directions = randomized_svd(whitened, self.n_components, n_iter=4, random_state=self.random_state)[0]
        self.components_ = linalg.solve_triangular(root.T, directions, check_finite=False).T
        return self

    def transform(self, X: Array) -> Array:
        """Project samples x features to unit embeddings, as samples x dimensions."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, reset=False)
        return normalize((X - self.mean_) @ self.components_.T)

    def write_onnx(self, graph: GraphBuilder, rows: str, output: str) -> str:
        """Add `transform` to a graph, with its result under the name `output`."""
        projected = graph("Gemm", graph("Sub", rows, self.mean_), self.components_, transB=1)
        return graph("Div", projected, graph("Max", graph("ReduceL2", projected, axes=[1]), 1e-12), output=output)


def _scatter(deviations: Array) -> Array:
    return np.asarray(deviations.T @ deviations / len(deviations))
