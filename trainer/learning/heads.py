"""The estimator that scores labels, for the user's choice of head and kernel, tuned if they wish."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from edge_agent.errors import FalcnError
from edge_agent.modelfile.tables import NO_LABEL
from trainer.encoding.scaling import Scaling
from trainer.learning.arrays import Array, members, renumber
from trainer.learning.cuckoo import cuckoo_search
from trainer.learning.naming import Examples, Namer
from trainer.learning.rbf import RBFNetwork
from trainer.learning.rules import FALCNClassifier
from trainer.learning.units import KERNELS

HEADS = ("rbf", "falcn")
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
    taught: Rows
    asked: Rows


def check_head(head: str, kernel: str, cuckoo: bool) -> None:
    for kind, choice, choices in (("head", head, HEADS), ("kernel", kernel, KERNELS)):
        if choice not in choices:
            raise FalcnError(f"the {kind} must be one of {', '.join(choices)}, not '{choice}'")
    if head == "falcn" and (cuckoo or kernel != "gaussian"):
        raise FalcnError("--kernel and --cuckoo are for the RBF network, so they do not go with --head falcn")


def choose_head(
    gallery: Examples,
    strangers: Examples,
    head: str = "rbf",
    kernel: str = "gaussian",
    cuckoo: bool = False,
    seed: int = 0,
    progress: Callable[[str, int, int], None] = lambda step, done, total: None,
    scaling: Scaling | None = None,
) -> RBFNetwork | FALCNClassifier:
    """An unfitted head. Only `cuckoo` looks at the photos."""
    check_head(head, kernel, cuckoo)
    if head == "falcn":  # in many dimensions, a few large boxes do best
        return FALCNClassifier(extent=1.6, reach=0.45, n_links=16, random_state=seed)
    network = RBFNetwork(kernel=kernel, random_state=seed)
    if not cuckoo:
        return network
    progress("Tuning", 0, EVALUATIONS)
    splits, done = two_folds(gallery, strangers, seed, scaling), iter(range(1, EVALUATIONS + 1))

    def cost(point: Array) -> float:
        error = validation_error(network_at(network, point), splits)
        progress("Tuning", next(done), EVALUATIONS)
        return error

    return network_at(network, cuckoo_search(cost, point_of(network), EVALUATIONS, np.random.default_rng(seed)).point)


def network_at(network: RBFNetwork, point: Array) -> RBFNetwork:
    """A copy with the settings at this point of the unit square."""
    places = zip(_RANGES.items(), point, strict=True)
    tuned: RBFNetwork = clone(network)
    tuned.set_params(**{name: float(low * (high / low) ** share) for (name, (low, high)), share in places})
    return tuned


def point_of(network: RBFNetwork) -> Array:
    return np.array(
        [np.log(getattr(network, name) / low) / np.log(high / low) for name, (low, high) in _RANGES.items()]
    )


def validation_error(head: RBFNetwork | FALCNClassifier, splits: Sequence[Split]) -> float:
    return float(np.mean([squared_error(clone(head).fit(*taught, NO_LABEL), asked) for taught, asked in splits]))


def squared_error(head: RBFNetwork | FALCNClassifier, rows: Rows) -> float:
    """Summed over the outputs, against 1 for a row's own label and 0 for the rest, and averaged over the rows."""
    return float(((head.evidence(rows.X) - (rows.labels[:, None] == head.classes_)) ** 2).sum(axis=1).mean())


def two_folds(gallery: Examples, strangers: Examples, seed: int = 0, scaling: Scaling | None = None) -> list[Split]:
    """The earlier and the later half of each label's photos, so that a burst of shots mostly stays on one side.

    Each fold has its own projection: one that had seen the asked photos would make narrow units look good.
    """
    labels = [photos for photos in members(gallery.labels + 1)[1:] if len(photos) > 1]
    if not labels:
        raise FalcnError("--cuckoo tunes on photos that it holds out, so it needs a label with two or more")
    chosen = [labels[label] for label in np.random.default_rng(seed).permutation(len(labels))[:_MOST_LABELS]]
    halves = [np.array_split(photos[:: -(-len(photos) // _MOST_PHOTOS)], 2) for photos in chosen]
    sides = [
        (gallery[np.concatenate([pair[side] for pair in halves])], strangers[renumber(strangers.labels) % 2 == side])
        for side in (0, 1)
    ]
    namers = [Namer(*side, RBFNetwork(), seed, scaling) for side in sides]
    return [Split(_rows(namers[side], *sides[side]), _rows(namers[side], *sides[1 - side])) for side in (0, 1)]


def _rows(namer: Namer, gallery: Examples, strangers: Examples) -> Rows:
    photos = [*namer.embed(gallery.features), *namer.embed(strangers.features)]
    photo_of = np.repeat(np.arange(len(photos)), [len(views) for views in photos])
    return Rows(np.concatenate(photos), np.append(gallery.labels, [NO_LABEL] * len(strangers))[photo_of], photo_of)
