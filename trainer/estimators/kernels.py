"""Radial basis functions."""

from dataclasses import dataclass

import numpy as np

from trainer.arrays import Array, squared_distances
from trainer.graph_builder import GraphBuilder

KERNELS = ("gaussian", "polyharmonic", "multiquadric")
WINDOW = 0.5
TINY = 1e-12
"""Keeps the logarithm of a distance finite."""


@dataclass(frozen=True)
class Kernel:
    """A radial basis function: a unit's response to a row, by `r = sqrt(gamma) * |row - centre|`.

    gaussian      exp(-r^2)
    polyharmonic  1 + r^degree if the degree is odd, and else 1 + r^degree ln r. The 1 is the spline's constant term
    multiquadric  sqrt(1 + r^2)

    The last two grow with distance, so they would name anything that is strange enough. A label's units are therefore
    seen through a window: `exp(-WINDOW * r^2)` of the nearest of them.
    """

    name: str
    gamma: float
    degree: int = 1

    def __post_init__(self) -> None:
        if self.name not in KERNELS:
            raise ValueError(f"kernel must be one of {', '.join(KERNELS)}, not {self.name!r}")
        if self.gamma <= 0 or self.degree < 1:
            raise ValueError(f"gamma must be above 0 and degree at least 1, not {self.gamma} and {self.degree}")

    @property
    def grows(self) -> bool:
        """Whether the function grows with distance, and so needs the window."""
        return self.name != "gaussian"

    def activations(self, rows: Array, centers: Array) -> Array:
        """Give the responses of one label's units to the rows, as rows x units."""
        return self.respond(squared_distances(rows, centers))

    def respond(self, squared: Array) -> Array:
        """Give the responses for squared distances, which have one label's units along the last axis."""
        r2 = self.gamma * squared
        if not self.grows:
            return np.asarray(np.exp(-r2))
        r2 = np.maximum(r2, TINY)
        if self.name == "multiquadric":
            shape = np.sqrt(1 + r2)
        else:
            shape = 1 + r2 ** (self.degree / 2) * (1 if self.degree % 2 else np.log(r2) / 2)
        return np.asarray(shape * np.exp(-WINDOW * r2.min(axis=-1, keepdims=True)))

    def write_onnx(self, graph: GraphBuilder, exponents: str) -> str:
        """Add `respond` to a graph, from each `-r^2` as rows x labels x units."""
        if not self.grows:
            return graph("Exp", exponents)
        exponents = graph("Min", exponents, -TINY)
        r2 = graph("Mul", exponents, -1.0)
        if self.name == "multiquadric":
            shape = graph("Sqrt", graph("Add", r2, 1.0))
        else:
            shape = graph("Sqrt", r2) if self.degree % 2 else graph("Mul", graph("Log", r2), 0.5)
            for _ in range(self.degree // 2):
                shape = graph("Mul", shape, r2)
            shape = graph("Add", shape, 1.0)
        return graph("Mul", shape, graph("Exp", graph("Mul", graph("ReduceMax", exponents, axes=[2]), WINDOW)))


def write_exponents(graph: GraphBuilder, rows: str, centers: str | Array, offsets: str | Array, gamma: float) -> str:
    """Add `-gamma * |row - centre|^2` for each pair to a graph. `offsets` holds each `-gamma * |centre|^2`."""
    own = graph("Mul", graph("ReduceSumSquare", rows, axes=[1]), -float(gamma))
    return graph("Add", graph("Gemm", rows, centers, offsets, alpha=2.0 * gamma, transB=1), own)
