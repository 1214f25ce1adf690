"""The projection and the head, fitted together."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import clone

from edge_agent.modelfile.tables import NO_LABEL
from trainer.arrays import Array, chunks, nearest, normalize, renumber
from trainer.encoding.scaling import Scaling
from trainer.estimators.falcn import FALCN
from trainer.estimators.projection import InvariantProjection
from trainer.estimators.rbf import RBFNetwork
from trainer.graphs.parts import RBF_PART, head_graph, routing_graph
from trainer.training.constraints import apply_judgements
from trainer.training.examples import Examples

_STRANGERS_WEIGHT = 3.0
"""Together, strangers shape the projection as much as this many labels do."""
_UNLABELED_WEIGHT = 0.2
_POSITIVES_PER_PHOTO = 8
_PROJECTION_ROWS = 60_000
"""The projection learns no more from more rows than this."""


class Classifier:
    """A projection and, if the gallery has labels, an open-set head, both fitted as it is made.

    The `strangers` are its negatives, and `head` is the unfitted estimator.
    """

    def __init__(
        self, gallery: Examples, strangers: Examples, head: Any, seed: int = 0, scaling: Scaling | None = None
    ) -> None:
        self.projection = _fit_projection(gallery, strangers, seed, scaling)
        self.embeddings = self.embed(gallery.features)
        self.head: Any = None
        labeled = gallery.labels != NO_LABEL
        if labeled.any():
            rows, photos = _rows(self.embeddings[labeled], self.embed(strangers.features))
            labels = np.concatenate([gallery.labels[labeled], np.full(len(strangers), NO_LABEL)])
            self.head = clone(head).fit(rows, labels[photos], photos, stranger=NO_LABEL)

    def embed(self, features: Array) -> Array:
        """Project photos x views x features to embeddings, as photos x views x dimensions."""
        rows = features.reshape(-1, features.shape[-1])
        embedded = np.empty((len(rows), len(self.projection.components_)), np.float32)
        for part in chunks(*rows.shape):
            embedded[part] = self.projection.transform(rows[part])
        return embedded.reshape(*features.shape[:-1], embedded.shape[-1])

    def evidence(self, features: Array) -> Array:
        """Score photos x views x features, and give a row for each view of each photo with each label's evidence."""
        embedded = self.embed(features)
        return np.asarray(self.head.evidence(embedded.reshape(-1, embedded.shape[-1])))

    def parts(self, clusters: FALCN) -> dict[str, bytes]:
        """Give the model file's parts for this classifier and for the `clusters` of its embeddings, by name."""
        parts = {"routing": routing_graph(self.projection, clusters)}
        if self.head:
            parts["head"] = head_graph(self.head)
        if isinstance(self.head, RBFNetwork):
            parts[RBF_PART] = self.head.head_.to_bytes()
        return parts


FitClassifier: TypeAlias = Callable[[Examples, Examples], Classifier]
"""Fits a classifier to a gallery and its strangers."""


def _fit_projection(gallery: Examples, strangers: Examples, seed: int, scaling: Scaling | None) -> InvariantProjection:
    most = _PROJECTION_ROWS // gallery.features.shape[1]
    if len(gallery) > most:
        gallery = gallery[np.sort(np.random.default_rng(seed).permutation(len(gallery))[:most])]
    # A photo without a label, and a stranger, is a label of its own.
    given = np.concatenate([gallery.labels, np.full(len(strangers), NO_LABEL)])
    labels = renumber(np.where(given == NO_LABEL, given.max() + 1 + np.arange(len(given)), given))
    weights = np.empty(labels.max() + 1)
    weights[labels[: len(gallery)]] = np.where(gallery.labels == NO_LABEL, _UNLABELED_WEIGHT, 1.0)
    weights[labels[len(gallery) :]] = _STRANGERS_WEIGHT / len(strangers)
    rows, photos = _rows(gallery.features, strangers.features)
    projection = InvariantProjection(random_state=seed)
    projection.fit(scaling(rows) if scaling else rows, labels, photos, weights, _positives(gallery, len(labels)))
    if scaling:  # folded in, so that the device and enrolling take features as they come
        projection.mean_, projection.components_ = scaling.fold(projection.mean_, projection.components_)
    return projection


def _positives(gallery: Examples, photos: int) -> Array | None:
    """For each unlabelled photo its nearest by the teacher's features, and else itself, as corrected by the user."""
    if gallery.teacher_features is None and gallery.verdicts is None:
        return None
    positives = np.repeat(np.arange(photos)[:, None], _POSITIVES_PER_PHOTO, axis=1)
    if gallery.teacher_features is not None:
        teacher_features = normalize(gallery.teacher_features - gallery.teacher_features.mean(axis=0, dtype=np.float32))
        unlabeled = np.flatnonzero(gallery.labels == NO_LABEL)
        positives[unlabeled] = nearest(teacher_features[unlabeled], teacher_features, _POSITIVES_PER_PHOTO)
    return apply_judgements(positives, gallery.verdicts, gallery.labels)


def _rows(*blocks: Array) -> tuple[Array, Array]:
    """Every view in these blocks as a row, and the number of each row's photo."""
    views = np.concatenate([np.full(len(block), block.shape[1]) for block in blocks])
    rows = np.concatenate([block.reshape(-1, block.shape[-1]) for block in blocks], dtype=np.float32)
    return rows, np.repeat(np.arange(len(views)), views)
