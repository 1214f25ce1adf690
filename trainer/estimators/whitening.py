"""Whitening features against pictures in general, so that what all pictures share counts for little."""

from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from trainer.arrays import Array, normalize, to_int8
from trainer.graph_builder import GraphBuilder

RANK = 128
"""More directions gain nothing, and every query pays for each."""


@dataclass(frozen=True)
class Whitening:
    """Centres features, scales each by its `factor`, shrinks them along the orthogonal `axes`, and normalizes them.

    The squared length of an axis is the share that it takes off.
    """

    mean: Array
    factor: Array
    axes: Array

    def __call__(self, features: Array) -> Array:
        """Whiten the features along the last axis. Any beyond its own width are those of a vote's other members."""
        width = len(self.mean)
        rows = (features[..., :width].reshape(-1, width) - self.mean) * self.factor
        return normalize(rows - rows @ self.axes.T @ self.axes).reshape(*features.shape[:-1], width)

    def write_onnx(self, graph: GraphBuilder, rows: str, output: str) -> str:
        """Add the whitening to a graph, with its result under the name `output`."""
        rows, axes = graph("Mul", graph("Sub", rows, self.mean), self.factor), graph.constant("axes", self.axes)
        rows = graph("Gemm", graph("Gemm", rows, axes, transB=1), axes, rows, alpha=-1.0)
        return graph("Div", rows, graph("Max", graph("ReduceL2", rows, axes=[1]), 1e-12), output=output)

    @classmethod
    def fit(cls, features: Array, factor: Array | float = 1.0) -> "Whitening":
        """Fit to the features of varied pictures, along the last axis. The covariance is shrunk towards its mean."""
        rows = features.reshape(-1, features.shape[-1]).astype(np.float32)
        mean = rows.mean(axis=0)
        deviations = (rows - mean) * factor
        variances, axes = np.linalg.eigh(deviations.T @ deviations / len(rows))
        rank = min(RANK, len(mean) // 2)
        floor = variances.mean() + variances[:-rank].mean() + 1e-12
        taken = 1 - (1 + variances[-rank:].clip(0) / floor) ** -0.5
        codes, steps = to_int8((axes[:, -rank:] * np.sqrt(taken)).T)  # as every file stores them
        return cls(mean, np.ones_like(mean) * factor, (codes * steps).astype(np.float32))

    @classmethod
    def of(cls, encoder: str) -> "Whitening | None":
        """Load the one that falcn ships for an encoder's `NAME@SIZE`, which was fitted to a thousand photos."""
        path = files("falcn_models").joinpath(f"{encoder}.whitening.npz")
        if not path.is_file():
            return None
        with path.open("rb") as file, np.load(file) as stored:
            return cls(stored["mean"], np.ones_like(stored["mean"]), stored["codes"] * stored["steps"])
