"""What the index stores for each photo, in which cluster, and how many clusters a search must scan."""

import numpy as np

from edge_agent.index import IndexTable
from trainer.learning.arrays import Array, chunks, nearest, unit
from trainer.learning.falcn import FALCN

NEIGHBORS = 20
_LEAST_RECALL, _FULL_RECALL = 0.95, 0.995
_CHEAP_SCAN = 2000
"""Scanning this many photos costs next to nothing beside the network, so a search may go on towards full recall."""
_TRIAL_QUERIES = 1000


def smooth(embeddings: Array, labels: Array, neighbors: Array) -> Array:
    """Pull each photo towards its neighbours of the same label, or of none, the more the nearer they are.

    A query then finds the photos of its own dense region before those that resemble it by chance.
    """
    pulled = np.empty_like(embeddings)
    for part in chunks(len(embeddings), neighbors.shape[1] * embeddings.shape[1]):
        others = embeddings[neighbors[part]]
        closeness = np.einsum("pd,pnd->pn", embeddings[part], others).clip(0)
        weights = closeness * (labels[neighbors[part]] == labels[part, None]) * (3 / NEIGHBORS)
        pulled[part] = embeddings[part] + np.einsum("pn,pnd->pd", weights, others)
    return unit(pulled)


def build_index(stored: Array, views: Array, seed: int = 0) -> tuple[FALCN, IndexTable]:
    """Cluster the `stored` embeddings, and choose the depth of a search by trying some of the photos' `views`."""
    clusters = FALCN(n_clusters=round(1.5 * len(stored) ** 0.5), random_state=seed).fit(stored)
    rows = views.reshape(-1, views.shape[-1])
    queries = rows[np.random.default_rng(seed).permutation(len(rows))[:_TRIAL_QUERIES]]
    turn_of_cluster = (-clusters.transform(queries)).argsort(axis=1).argsort(axis=1)
    turns = np.take_along_axis(turn_of_cluster, clusters.labels_[nearest(queries, stored, NEIGHBORS)], axis=1)
    least, full = np.quantile(turns, [_LEAST_RECALL, _FULL_RECALL], method="higher") + 1
    count = len(clusters.cluster_centers_)
    probes = int(np.clip(_CHEAP_SCAN * count // len(stored), least, full))
    return clusters, IndexTable.build(stored, clusters.labels_, count, probes)
