"""Small array operations that the estimators and training share."""

from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import faiss
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]

_CELLS_AT_ONCE = 1 << 24
_EXACTLY_AMONG = 20_000
_Item = TypeVar("_Item")


def normalize(vectors: Array) -> Array:
    """Scale the vectors along the last axis to length 1 (L2 normalization)."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def renumber(names: Array) -> Array:
    """Replace each value by its rank among the distinct values, from 0."""
    return np.unique(names, return_inverse=True)[1]


def group_means(rows: Array, groups: Array) -> Array:
    """Give the mean row of each group. `groups` holds each row's group, numbered from 0 without gaps."""
    shares = (1 / np.bincount(groups)).astype(rows.dtype)[groups]
    return np.asarray(sparse.csr_array((shares, (groups, np.arange(len(groups))))) @ rows)


def group_indices(groups: Array) -> list[Array]:
    """Give the row numbers of each group, from each row's group number."""
    return np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1])


def chunks(rows: int, columns: int) -> list[slice]:
    """Split so many rows into slices, each so small that a matrix of it by `columns` fits in memory easily."""
    step = max(1, _CELLS_AT_ONCE // max(columns, 1))
    return [slice(start, start + step) for start in range(0, rows, step)]


def squared_distances(rows: Array, centers: Array) -> Array:
    """Give the squared Euclidean distances as rows x centres."""
    return np.asarray(np.maximum((rows**2).sum(1)[:, None] + (centers**2).sum(1) - 2 * rows @ centers.T, 0))


def nearest(rows: Array, centers: Array, count: int) -> Array:
    """Give the indices of each row's nearest centres, as rows x `count`, nearest first."""
    found: Array = faiss.knn(rows.astype(np.float32), centers.astype(np.float32), min(count, len(centers)))[1]
    return found


def neighbors_among(rows: Array, count: int) -> Array:
    """Give the indices of each row's nearest rows, itself included, as rows x `count`.

    Among very many rows the search is approximate, to stay far from quadratic time.
    """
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
    """Quantize weights symmetrically, and give the int8 codes and each row's scale.

    The highest code stands for `reach` or more.
    """
    scale = np.maximum(np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True), reach) / 127
    return np.rint(weights / np.where(scale > 0, scale, 1)).astype(np.int8), scale


def spread(items: Sequence[_Item], most: int) -> Sequence[_Item]:
    """Give at most so many of the items, from all over the list."""
    return items[:: max(1, -(-len(items) // most))]
