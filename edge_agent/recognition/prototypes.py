"""Verification by prototypes: how like one label's photos a picture is, on a scale that all galleries share."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edge_agent.encoders import read_graph
from edge_agent.modelfile.archive import ModelFile
from edge_agent.runtime import Vectors, load_graph

PART, WHITENING_PART = "prototypes", "whitening"
SECOND = "-second"
"""Ends the names of the second look's parts."""


class Rows(Struct, frozen=True):
    """A matrix as int8 `codes`, each row times its float32 step."""

    codes: bytes
    steps: bytes

    def arrays(self, width: int) -> tuple[NDArray[np.int8], Vectors]:
        """Give the codes as rows of this width, and the steps as a column."""
        steps = np.frombuffer(self.steps, "<f4")[:, None]
        return np.frombuffer(self.codes, np.int8).reshape(len(steps), width), steps


class PrototypeTable(Struct, frozen=True):
    """A row of `weights` for each label. Its product with a picture's whitened features is the label's evidence."""

    width: int
    weights: Rows


class PrototypeScorer:
    """Takes a picture's features and a shortlist of label numbers, and gives the evidence for each."""

    def __init__(self, model: ModelFile, look: str = "") -> None:
        self._whiten, table = (
            load_graph(read_graph(model, WHITENING_PART + look)),
            model.table(PART + look, PrototypeTable),
        )
        self._codes, self._steps = table.weights.arrays(table.width)
        if len(self._codes) != len(model.manifest.labels):
            raise ValueError("its prototypes are not its labels")

    def __call__(self, features: Vectors, shortlist: NDArray[np.int64]) -> Vectors:
        whitened = self._whiten(features=features[None])[0][0]
        return np.asarray(self._codes[shortlist].astype(np.float32) @ whitened * self._steps[shortlist, 0])
