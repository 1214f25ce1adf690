"""The locator's head: a perceptron with one hidden layer, which says of each cell whether a thing's centre is near."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np
from numpy.random import Generator
from scipy.special import expit

from trainer.arrays import Array
from trainer.estimators.cell_statistics import NEIGHBORS, CellSpace
from trainer.graph_builder import GraphBuilder

_HIDDEN, _OUTPUTS = 96, 5
_BATCH, _RATE, _DECAY = 512, 0.004, 0.1
_DROPOUT = 0.1


@dataclass(frozen=True)
class LocatorHead:
    """It takes cells as `space` describes them, and gives the log odds of a thing and four numbers for its box.

    Each layer's last row is its bias.
    """

    space: CellSpace
    hidden: Array
    output: Array

    @classmethod
    def start(cls, space: CellSpace, rng: Generator) -> "LocatorHead":
        """An unfitted head."""
        width = len(space.mean) + len(NEIGHBORS) * space.components.shape[1]
        hidden = rng.standard_normal((width + 1, _HIDDEN), np.float32) / width**0.5
        return cls(space, hidden, np.zeros((_HIDDEN + 1, _OUTPUTS), np.float32))

    def fit(self, inputs: Array, targets: Array, steps: int, rng: Generator) -> "LocatorHead":
        """Go on from these weights with AdamW: cross-entropy on the first target, and where it is 1, Huber's loss."""
        layers = [self.hidden.copy(), self.output.copy()]
        moments = [(np.zeros_like(layer), np.zeros_like(layer)) for layer in layers]
        kept = (rng.random((2 * _BATCH, inputs.shape[1])) > _DROPOUT) / np.float32(1 - _DROPOUT)
        for step in range(1, steps + 1):
            batch, first = rng.integers(len(inputs), size=_BATCH), rng.integers(_BATCH)
            rows = inputs[batch].astype(np.float32) * kept[first : first + _BATCH]
            rate = _RATE * min(step / 50, 1 - step / steps)
            for layer, gradient, (mean, square) in zip(
                layers, _gradients(layers, rows, targets[batch]), moments, strict=True
            ):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient * gradient - square)
                layer -= rate * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8) + _DECAY * layer)
        return replace(self, hidden=layers[0], output=layers[1])

    def write_onnx(self, graph: GraphBuilder, cells: str, output: str) -> None:
        """Add the head as convolutions, from 1 x channels x rows x columns to the same with five channels."""
        space = self.space

        def dense(source: str, matrix: Array, bias: Array, output: str | None = None) -> str:
            return graph("Conv", source, matrix.T[..., None, None], bias, output=output)

        def on_cells(matrix: Array, bias: Array | float) -> str:
            return dense(cells, matrix / space.scale[:, None], bias - (space.mean / space.scale) @ matrix)

        own, others = np.split(self.hidden[:-1], [len(space.mean)])
        window = np.zeros((_HIDDEN, space.components.shape[1], 3, 3))
        for (row, column), weights in zip(NEIGHBORS, np.split(others, len(NEIGHBORS)), strict=True):
            window[..., row, column] = weights.T
        around = graph("Conv", on_cells(space.components, 0.0), window, pads=[1] * 4)
        hidden = graph("Relu", graph("Add", on_cells(own, self.hidden[-1]), around))
        dense(hidden, self.output[:-1], self.output[-1], output)

    def to_bytes(self) -> bytes:
        """As MessagePack: each array's shape, and its values as little-endian float32."""
        arrays = vars(self.space) | {"hidden": self.hidden, "output": self.output}
        return msgspec.msgpack.encode({name: (a.shape, a.astype("<f4").tobytes()) for name, a in arrays.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> "LocatorHead":
        """The reverse of `to_bytes`."""
        stored = msgspec.msgpack.decode(data, type=dict[str, tuple[list[int], bytes]])
        arrays = {name: np.frombuffer(values, "<f4").reshape(shape) for name, (shape, values) in stored.items()}
        hidden, output = arrays.pop("hidden"), arrays.pop("output")
        return cls(CellSpace(**arrays), hidden, output)


def _gradients(layers: list[Array], rows: Array, targets: Array) -> list[Array]:
    hidden, output = layers
    active = np.maximum(rows @ hidden[:-1] + hidden[-1], 0)
    answers = active @ output[:-1] + output[-1]
    errors = np.clip(answers - targets, -0.5, 0.5) * targets[:, :1]
    errors[:, 0] = expit(answers[:, 0]) - targets[:, 0]
    behind = errors @ output[:-1].T * (active > 0)
    return [np.vstack([rows.T @ behind, behind.sum(axis=0)]), np.vstack([active.T @ errors, errors.sum(axis=0)])]
