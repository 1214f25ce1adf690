"""Small array operations that the learners share."""

from typing import Any, TypeAlias

import faiss
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]

_CELLS_AT_ONCE = 1 << 24
_EXACTLY_AMONG = 20_000


def normalize(vectors: Array) -> Array:
    """The vectors along the last axis, scaled to length 1."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def renumber(names: Array) -> Array:
    """Number the distinct values from 0, in their sorted order."""
    return np.unique(names, return_inverse=True)[1]


def group_means(rows: Array, groups: Array) -> Array:
    """The mean row of each group. Groups are numbered from 0, without gaps."""
    shares = (1 / np.bincount(groups)).astype(rows.dtype)[groups]
    return np.asarray(sparse.csr_array((shares, (groups, np.arange(len(groups))))) @ rows)


def group_indices(groups: Array) -> list[Array]:
    """The row numbers of each group."""
    return np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1])


def chunks(rows: int, columns: int) -> list[slice]:
    """Slices of the rows, each so small that a matrix of it by `columns` fits in memory easily."""
    step = max(1, _CELLS_AT_ONCE // max(columns, 1))
    return [slice(start, start + step) for start in range(0, rows, step)]


def squared_distances(rows: Array, centers: Array) -> Array:
    return np.asarray(np.maximum((rows**2).sum(1)[:, None] + (centers**2).sum(1) - 2 * rows @ centers.T, 0))


def nearest(rows: Array, centers: Array, count: int) -> Array:
    """For each row, the numbers of the `count` nearest centres, nearest first."""
    found: Array = faiss.knn(rows.astype(np.float32), centers.astype(np.float32), min(count, len(centers)))[1]
    return found


def neighbors_among(rows: Array, count: int) -> Array:
    """Each row's `count` nearest, itself included. Among very many they are approximate, to stay far from quadratic."""
    if len(rows) <= _EXACTLY_AMONG:
        return nearest(rows, rows, count)
    rows = np.ascontiguousarray(rows, np.float32)
    cells: Any = faiss.index_factory(rows.shape[1], f"IVF{round(len(rows) ** 0.5)},Flat")
    cells.cp.max_points_per_centroid, cells.nprobe = 64, 12
    cells.train(rows)
    cells.add(rows)
    found = cells.search(rows, count)[1]
    return np.where(found < 0, np.arange(len(rows))[:, None], found)


def to_int8(weights: Array, reach: Array | float = 0.0) -> tuple[Array, Array]:
    """Codes, and for each row the scale that turns them back. The highest code stands for `reach` or more."""
    scale = np.maximum(np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True), reach) / 127
    return np.rint(weights / np.where(scale > 0, scale, 1)).astype(np.int8), scale
