"""Each label's prototype: a direction among the whitened features that its photos have, and its rivals lack.

The RBF network is fitted to give 1 on whatever it was taught, so its output means something else in each gallery. A
prototype's evidence is close to a plain cosine, which lets what other galleries show set its threshold.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np

from edge_agent.recognition.prototypes import PrototypeTable, Rows
from trainer.arrays import Array, nearest, normalize, spread, to_int8

_RIVALS = 15
_RIDGE = 0.3
"""Keeps twins from cancelling each other out."""
_SHRINKAGE = 0.015
"""Added to the variance of a label's unit views in every direction."""
_MOST_VIEWS = 320


class Shown(NamedTuple):
    """One label's whitened features, as photos x views x features, and its surroundings', as photos x features."""

    views: Array
    surroundings: Array


class _Stored(PrototypeTable, frozen=True):
    means: Rows
    strangers: Rows
    traits: list[tuple[float, float, float]]


@dataclass(frozen=True)
class Prototypes:
    """Arrays with a row for each label, and the user's `strangers` as unit rows."""

    weights: Array
    means: Array
    """Of the photos, each as a unit vector."""
    traits: Array
    """The number of photos, the mean cosine between two of them, and their cosine with their surroundings."""
    strangers: Array

    @classmethod
    def fit(cls, labels: Iterable[Shown], strangers: Array) -> "Prototypes":
        """Fit to what each label shows. `labels` is read twice, so that only one need be in memory at a time."""
        means = np.array([_photos(shown).mean(axis=0) for shown in labels])
        rows = np.concatenate([normalize(means), strangers])
        nearby = nearest(rows[: len(means)], rows, 1 + _RIVALS)
        fitted = [
            _fit(shown, means[label], len(shown.views), rows[near[near != label]])
            for label, (shown, near) in enumerate(zip(labels, nearby, strict=True))
        ]
        weights, traits = map(np.array, zip(*fitted, strict=True))
        return cls(weights, means, traits, strangers)

    def with_examples(self, label: int, shown: Shown) -> "Prototypes":
        """Learn more photos of one of the labels, or those of the next number. No other label changes."""
        earlier = self.traits[label : label + 1, 0]
        count = int(earlier.sum()) + len(shown.views)
        mean = (earlier @ self.means[label : label + 1] + _photos(shown).sum(axis=0)) / count
        rivals = np.concatenate([normalize(self.means[np.arange(len(self.means)) != label]), self.strangers])
        weights, traits = _fit(shown, mean, count, rivals[np.argsort(-rivals @ mean)[:_RIVALS]])

        def put(row: Array, rows: Array) -> Array:
            return np.vstack([rows[:label], row, rows[label + 1 :]])

        return Prototypes(
            put(weights, self.weights), put(mean, self.means), put(np.array(traits), self.traits), self.strangers
        )

    def without(self, label: int) -> "Prototypes":
        """Take out a label. Its look-alikes go on refusing it."""
        weights, means, traits = (np.delete(array, label, axis=0) for array in (self.weights, self.means, self.traits))
        return replace(self, weights=weights, means=means, traits=traits)

    def to_bytes(self) -> bytes:
        """As MessagePack, for a model file. A device reads only the weights."""
        packed = (to_int8(array.astype(np.float32)) for array in (self.weights, self.means, self.strangers))
        weights, means, strangers = (Rows(codes.tobytes(), steps.astype("<f4").tobytes()) for codes, steps in packed)
        return msgspec.msgpack.encode(_Stored(self.means.shape[1], weights, means, strangers, self.traits.tolist()))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Prototypes":
        """The reverse of `to_bytes`. Data that does not fit together raises `ValueError`."""
        stored = msgspec.msgpack.decode(data, type=_Stored)
        packed = (stored.weights, stored.means, stored.strangers)
        weights, means, strangers = (np.multiply(*rows.arrays(stored.width)) for rows in packed)
        return cls(weights, means, np.reshape(stored.traits, (len(means), 3)), strangers)


def _photos(shown: Shown) -> Array:
    return normalize(shown.views.mean(axis=1))


def _fit(shown: Shown, mean: Array, count: int, rivals: Array) -> tuple[Array, tuple[float, float, float]]:
    """A ridge fit of 1 on the label's mean and 0 on the rivals, in a metric that discounts how its own views vary."""
    around = normalize(shown.surroundings.mean(axis=0))
    rows = np.vstack([normalize(mean), around, rivals])
    views = np.concatenate(spread(list(shown.views), max(1, _MOST_VIEWS // shown.views.shape[1])))
    varied = (views - views.mean(axis=0)) / (_SHRINKAGE * len(views)) ** 0.5
    # The inverse of the views' covariance, by Woodbury's identity: there are far fewer views than features.
    duals = rows - np.linalg.solve(varied @ varied.T + np.eye(len(varied), dtype="f4"), varied @ rows.T).T @ varied
    lengths = np.sqrt((duals * rows).sum(axis=1, keepdims=True)) + 1e-9
    gram = (duals / lengths) @ (rows / lengths).T + _RIDGE * np.eye(len(rows))
    likeness = (count * mean @ mean - 1) / max(count - 1, 1)
    return np.linalg.solve(gram, duals / lengths)[0].astype("f4"), (count, float(likeness), float(rows[0] @ around))
