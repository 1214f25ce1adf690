"""The base class of the open-set classifiers."""

from abc import ABC, abstractmethod

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from trainer.arrays import Array
from trainer.graph_builder import GraphBuilder


class EvidenceClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """An open-set classifier: each label has evidence of its own, and a sample may have none for any."""

    @abstractmethod
    def evidence(self, X: Array) -> Array:
        """Give each label's output, as samples x `classes_`: near 1 on what it was fitted to, and near 0 elsewhere."""

    @abstractmethod
    def write_onnx(self, graph: GraphBuilder, rows: str, shortlist: str | None = None) -> str:
        """Add `evidence` to a graph, for all labels or for a `shortlist` of their numbers. Gives the result's name."""

    def decision_function(self, X: Array) -> Array:
        """Give the `evidence` or, with two labels, the second one's lead for each sample, as scikit-learn expects."""
        evidence = self.evidence(X)
        return np.asarray(evidence[:, 1] - evidence[:, 0]) if evidence.shape[1] == 2 else evidence

    def predict(self, X: Array) -> Array:
        """Give the label with the most evidence, for each sample."""
        best = self.evidence(X).argmax(axis=1)
        return np.asarray(self.classes_[best])
