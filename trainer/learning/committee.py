"""A model's members: one that sees all the features or, in a voting model, one for each encoder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edge_agent.retrieval.voting import tally
from trainer.encoding.scaling import Scaling
from trainer.learning.arrays import Array, chunks
from trainer.learning.naming import Examples, Namer
from trainer.learning.rbf import RBFNetwork


@dataclass(frozen=True)
class Recipe:
    """An unfitted head, and the columns of the features that each member sees."""

    head: Any = field(default_factory=RBFNetwork)
    columns: Sequence[slice] = (slice(None),)
    seed: int = 0
    scaling: Scaling | None = None


class Committee:
    """Fits each member by itself. The first one's embedding is what the index holds."""

    def __init__(self, gallery: Examples, strangers: Examples, recipe: Recipe) -> None:
        self._columns = recipe.columns
        self.members = [
            Namer(
                gallery.seen_by(own),
                strangers.seen_by(own),
                recipe.head,
                recipe.seed,
                recipe.scaling and recipe.scaling[own],
            )
            for own in recipe.columns
        ]
        self.embeddings = self.members[0].embeddings

    def embed(self, features: Array) -> Array:
        return self.members[0].embed(features[..., self._columns[0]])

    def name(self, features: Array) -> tuple[Array, Array]:
        """The elected label and its evidence, each as photos x views."""
        classes = self.members[0].head.classes_
        labels, evidence = np.empty(features.shape[:2], int), np.empty(features.shape[:2], np.float32)
        for part in chunks(len(features), features.shape[1] * len(classes) * len(self.members)):
            each, *others = (
                member.evidence(features[part][..., own])
                for member, own in zip(self.members, self._columns, strict=True)
            )
            if others:
                each = np.array([tally(ballots, len(ballots)) for ballots in zip(each, *others, strict=True)])
            each = each.reshape(-1, features.shape[1], len(classes))
            labels[part], evidence[part] = classes[each.argmax(axis=2)], each.max(axis=2)
        return labels, evidence
