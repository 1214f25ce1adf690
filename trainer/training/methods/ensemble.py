"""`--vote`: a classifier for each encoder, and a majority vote among them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge_agent.recognition.voting import majority_vote
from trainer.arrays import Array
from trainer.encoding.scaling import Scaling
from trainer.estimators.falcn import FALCN
from trainer.graphs.parts import RBF_PART, head_graph, projection_graph
from trainer.training.classifier import Classifier
from trainer.training.examples import Examples


class Ensemble(Classifier):
    """A majority vote of classifiers, each fitted to its own `columns` of the features.

    The ensemble is itself the first member, and embeds as that does.
    """

    def __init__(
        self, gallery: Examples, strangers: Examples, head: Any, seed: int, scaling: Scaling, columns: Sequence[slice]
    ) -> None:
        self._columns = columns
        first, *others = (
            (gallery.select_features(own), strangers.select_features(own), head, seed, scaling[own]) for own in columns
        )
        super().__init__(*first)
        self._others = [Classifier(*arguments) for arguments in others]

    def embed(self, features: Array) -> Array:
        """Give the first member's embeddings of photos x views x features."""
        return super().embed(features[..., : self._columns[0].stop])

    def evidence(self, features: Array) -> Array:
        """Give a row for each view of each photo, with each label's evidence after the vote."""
        others = zip(self._others, self._columns[1:], strict=True)
        each = [super().evidence(features), *(member.evidence(features[..., own]) for member, own in others)]
        return np.array([majority_vote(ballots, len(ballots)) for ballots in zip(*each, strict=True)])

    def parts(self, clusters: FALCN) -> dict[str, bytes]:
        """Give the model file's parts for all the members, by name."""
        parts = super().parts(clusters)
        parts.pop(RBF_PART, None)  # a vote cannot be enrolled into
        for number, member in enumerate(self._others, 1):
            parts[f"projection-{number}"] = projection_graph(member.projection)
            parts[f"head-{number}"] = head_graph(member.head)
        return parts
