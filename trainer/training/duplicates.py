"""Photos that are copies of each other, or shots of one burst."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from trainer.arrays import Array, chunks
from trainer.encoding.augmentation import CLEAN_VIEWS

_COPY = 0.1
"""Resizing or saving a photo again moves its features by less than this share of what a small camera move does."""


class NearDuplicates(NamedTuple):
    """Each photo's group number among near-identical `shots`, and among `copies` of one file.

    Shots differ less than a small camera move would make them.
    """

    shots: Array
    copies: Array


def find_near_duplicates(features: Array, labels: Array, neighbors: Array) -> NearDuplicates:
    """Group the near-duplicates among photos x views x features, comparing each only with its row of `neighbors`."""
    apart, move = np.empty(neighbors.shape, np.float32), np.empty(len(features), np.float32)
    for part in chunks(len(features), (neighbors.shape[1] + CLEAN_VIEWS) * features.shape[2]):
        clean = features[part, :CLEAN_VIEWS].astype(np.float32)
        move[part] = ((clean[:, 1:] - clean[:, :1]) ** 2).sum(axis=2).min(axis=1)
        apart[part] = ((features[neighbors[part], 0] - clean[:, :1]) ** 2).sum(axis=2)
    typical_move = np.median(move)
    return NearDuplicates(
        _groups(neighbors, (apart <= typical_move) & (labels[neighbors] == labels[:, None])),
        _groups(neighbors, apart <= _COPY * typical_move),
    )


def _groups(neighbors: Array, linked: Array) -> Array:
    photos = np.nonzero(linked)[0]
    graph = sparse.coo_array((np.ones(len(photos)), (photos, neighbors[linked])), (len(neighbors),) * 2)
    return np.asarray(sparse.csgraph.connected_components(graph, directed=False)[1])
