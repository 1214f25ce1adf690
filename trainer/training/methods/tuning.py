"""`--cuckoo`: tuning the RBF network's width and penalty by cuckoo search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from edge_agent.errors import FalcnError
from edge_agent.modelfile.tables import NO_LABEL
from trainer.arrays import Array, group_indices, renumber
from trainer.encoding.scaling import Scaling
from trainer.estimators.base import EvidenceClassifier
from trainer.estimators.cuckoo import cuckoo_search
from trainer.estimators.rbf import RBFNetwork
from trainer.progress import Progress, silent
from trainer.training.classifier import Classifier
from trainer.training.examples import Examples

EVALUATIONS = 25
_RANGES = {"gamma": (0.5, 8.0), "alpha": (0.001, 10.0)}
"""Searched on a logarithmic scale. Embeddings have length 1, so the same ranges suit every gallery."""
_MOST_LABELS, _MOST_PHOTOS = 60, 16
"""Tuning looks at so many labels, and so many photos of each."""


class Rows(NamedTuple):
    """Embeddings, with the label and the photo of each."""

    X: Array
    labels: Array
    photos: Array


class Split(NamedTuple):
    """The rows of one cross-validation fold: those to fit to, and those to test on."""

    train: Rows
    test: Rows


def tune(
    network: EvidenceClassifier, splits: Sequence[Split], seed: int = 0, progress: Progress = silent
) -> EvidenceClassifier:
    """Give an unfitted copy of the RBF network, with the `gamma` and `alpha` that did best on the splits."""
    progress("Tuning", 0, EVALUATIONS)
    done = iter(range(1, EVALUATIONS + 1))

    def cost(point: Array) -> float:
        error = validation_error(network_at(network, point), splits)
        progress("Tuning", next(done), EVALUATIONS)
        return error

    return network_at(network, cuckoo_search(cost, point_of(network), EVALUATIONS, np.random.default_rng(seed)).point)


def network_at(network: EvidenceClassifier, point: Array) -> EvidenceClassifier:
    """Give an unfitted copy of the network with the `gamma` and `alpha` at this point of the unit square."""
    places = zip(_RANGES.items(), point, strict=True)
    tuned: EvidenceClassifier = clone(network)
    tuned.set_params(**{name: float(low * (high / low) ** share) for (name, (low, high)), share in places})
    return tuned


def point_of(network: EvidenceClassifier) -> Array:
    """Give the point of the unit square for a network's `gamma` and `alpha`: the inverse of `network_at`."""
    return np.array(
        [np.log(getattr(network, name) / low) / np.log(high / low) for name, (low, high) in _RANGES.items()]
    )


def validation_error(head: EvidenceClassifier, splits: Sequence[Split]) -> float:
    """Fit a copy of the head to each split, and give the mean squared error on their test rows."""
    return float(np.mean([squared_error(clone(head).fit(*train, NO_LABEL), test) for train, test in splits]))


def squared_error(head: EvidenceClassifier, rows: Rows) -> float:
    """Give a fitted head's squared error against one-hot targets, summed over outputs and averaged over rows."""
    return float(((head.evidence(rows.X) - (rows.labels[:, None] == head.classes_)) ** 2).sum(axis=1).mean())


def two_folds(gallery: Examples, strangers: Examples, seed: int = 0, scaling: Scaling | None = None) -> list[Split]:
    """Split each label's photos into an earlier and a later half, so that a burst of shots mostly stays on one side.

    Each fold has its own projection: one that had seen the test photos would make narrow units look good.
    """
    labels = [photos for photos in group_indices(gallery.labels + 1)[1:] if len(photos) > 1]
    if not labels:
        raise FalcnError("--cuckoo tunes on photos that it holds out, so it needs a label with two or more")
    chosen = [labels[label] for label in np.random.default_rng(seed).permutation(len(labels))[:_MOST_LABELS]]
    halves = [np.array_split(photos[:: -(-len(photos) // _MOST_PHOTOS)], 2) for photos in chosen]
    sides = [
        (gallery[np.concatenate([pair[side] for pair in halves])], strangers[renumber(strangers.labels) % 2 == side])
        for side in (0, 1)
    ]
    classifiers = [Classifier(*side, RBFNetwork(), seed, scaling) for side in sides]
    return [
        Split(_rows(classifiers[side], *sides[side]), _rows(classifiers[side], *sides[1 - side])) for side in (0, 1)
    ]


def _rows(classifier: Classifier, gallery: Examples, strangers: Examples) -> Rows:
    photos = [*classifier.embed(gallery.features), *classifier.embed(strangers.features)]
    photo_of = np.repeat(np.arange(len(photos)), [len(views) for views in photos])
    return Rows(np.concatenate(photos), np.append(gallery.labels, [NO_LABEL] * len(strangers))[photo_of], photo_of)
