"""What a backbone's cells are like in photos of anything at all. `scripts/cell_statistics.py` measures it."""

from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from numpy.random import Generator

from trainer.arrays import Array

NEIGHBORS = ((0, 1), (1, 0), (1, 2), (2, 1))
"""Above, left, right and below, as rows and columns of a 3 x 3 window."""


@dataclass(frozen=True)
class CellSpace:
    """Each channel's `mean` and `scale`, and the first principal `components` of cells that are standardised so."""

    mean: Array
    scale: Array
    components: Array

    def describe(self, cells: Array) -> Array:
        """From channels x rows x columns to cells x features: its own channels, then its neighbours' components."""
        standard = (np.moveaxis(cells, 0, -1) - self.mean) / self.scale
        rows, columns = standard.shape[:2]
        context = np.pad(standard @ self.components, ((1, 1), (1, 1), (0, 0)))
        around = (context[row : row + rows, column : column + columns] for row, column in NEIGHBORS)
        return np.concatenate([standard, *around], axis=-1).reshape(rows * columns, -1)


@dataclass(frozen=True)
class CellStatistics:
    """A Gaussian mixture over described cells: its `centers`, and the Cholesky factor of the covariance they share."""

    space: CellSpace
    centers: Array
    spread: Array

    @classmethod
    def of(cls, network: str) -> "CellStatistics":
        """Read those of the network with this name."""
        with files("falcn_models").joinpath(f"{network}.cells.npz").open("rb") as file, np.load(file) as stored:
            arrays = {name: array.astype(np.float32) for name, array in stored.items()}
        centers, spread = arrays.pop("centers") * arrays.pop("step"), arrays.pop("spread")
        return cls(CellSpace(**arrays), centers, spread)

    def sample(self, count: int, rng: Generator) -> Array:
        """Draw described cells, as count x features."""
        noise = rng.standard_normal((count, len(self.spread)), np.float32)
        return np.asarray(self.centers[rng.integers(len(self.centers), size=count)] + noise @ self.spread.T)
