"""A fitted RBF network as plain arrays. Training fits them, the model file stores them, and enrolling changes them."""

from dataclasses import dataclass

import msgspec
import numpy as np
from scipy import sparse

from trainer.arrays import Array, chunks, squared_distances, to_int8
from trainer.estimators.kernels import Kernel, write_exponents
from trainer.estimators.links import LinkedUnits
from trainer.graph_builder import GraphBuilder

WEIGHTS = "output_weights"
"""The constant of that name in the graph. Its values are large and cancel each other, so they do not stand rounding."""


class _Stored(msgspec.Struct):
    """Little-endian arrays. A centre is its int8 `codes` times its float32 scale, as in the graph."""

    kernel: Kernel
    alpha: float
    labels: int
    codes: bytes
    scales: bytes
    owners: bytes
    links: bytes
    weights: bytes


@dataclass(frozen=True)
class RBFHead:
    """Hidden units, and for each label the units that it is linked to and their weights. Labels are numbered from 0."""

    centers: Array
    """Units x dimensions."""
    owners: Array
    """Each unit's label. A stranger's unit has -1."""
    links: Array
    """Labels x unit numbers."""
    weights: Array
    """In the shape of `links`."""
    kernel: Kernel
    alpha: float
    """The ridge penalty."""

    def evidence(self, rows: Array) -> Array:
        """Every label's output, as rows x labels."""
        if self.kernel.grows:  # each label has its own window
            parts = chunks(len(rows), 16 * self.links.size)
            hidden = (self.kernel.respond(squared_distances(rows[part], self.centers)[:, self.links]) for part in parts)
            return np.concatenate([(units * self.weights).sum(axis=-1) for units in hidden])
        starts = np.arange(len(self.links) + 1) * self.links.shape[1]
        layer = sparse.csr_array(
            (self.weights.ravel(), self.links.ravel(), starts), (len(self.links), len(self.centers))
        )
        parts = chunks(len(rows), len(self.centers))
        return np.concatenate([self.kernel.activations(rows[part], self.centers) @ layer.T for part in parts])

    def output(self, rows: Array, label: int) -> Array:
        """One label's output for each row, at the cost of its own links only."""
        return np.asarray(self.kernel.activations(rows, self.centers[self.links[label]]) @ self.weights[label])

    def fit_weights(self, units: Array, rows: Array, targets: Array, prior: Array | float = 0.0) -> Array:
        """The weights on these units that give the rows their targets: a ridge fit that is drawn towards `prior`."""
        hidden = self.kernel.activations(rows, self.centers[units]).astype(np.float64)
        gram = hidden.T @ hidden + self.alpha * np.eye(len(units))
        return np.linalg.solve(gram, targets @ hidden + self.alpha * prior)

    def write_onnx(self, graph: GraphBuilder, rows: str, shortlist: str | None = None) -> str:
        """Add `evidence` to a graph, for all labels or for a `shortlist` of their numbers. Gives the result's name."""
        linked, centers = LinkedUnits(graph, self.links, shortlist), graph.constant("centers", self.centers)
        lengths = graph("ReduceSumSquare", centers, axes=[1], keepdims=0)  # folded as the graph loads
        offsets = linked.per_unit(graph("Mul", lengths, -float(self.kernel.gamma)))
        exponents = write_exponents(graph, rows, linked.per_unit(centers), offsets, self.kernel.gamma)
        hidden = self.kernel.write_onnx(graph, linked.by_label(exponents))
        weighted = graph("Mul", hidden, linked.per_label(graph.constant(WEIGHTS, self.weights)))
        return graph("ReduceSum", weighted, [2], keepdims=0)

    def to_bytes(self) -> bytes:
        """As MessagePack, for a model file."""
        codes, scales = to_int8(self.centers.astype(np.float32))
        arrays = (
            codes,
            scales.astype("<f4"),
            self.owners.astype("<i4"),
            self.links.astype("<i4"),
            self.weights.astype("<f4"),
        )
        return msgspec.msgpack.encode(_Stored(self.kernel, self.alpha, len(self.links), *(a.tobytes() for a in arrays)))

    @classmethod
    def from_bytes(cls, data: bytes) -> "RBFHead":
        """The reverse of `to_bytes`. Data that does not fit together raises `ValueError`."""
        stored = msgspec.msgpack.decode(data, type=_Stored)
        owners = np.frombuffer(stored.owners, "<i4").astype(int)
        codes, scales = np.frombuffer(stored.codes, np.int8), np.frombuffer(stored.scales, "<f4")
        links = np.frombuffer(stored.links, "<i4").astype(int).reshape(stored.labels, -1)
        weights = np.frombuffer(stored.weights, "<f4").reshape(links.shape)
        return cls(
            codes.reshape(len(owners), -1) * scales[:, None], owners, links, weights, stored.kernel, stored.alpha
        )
