"""In which cluster the index stores each photo, and how many clusters a search must scan."""

import numpy as np

from edge_agent.index import IndexTable
from trainer.learning.arrays import Array, nearest
from trainer.learning.falcn import FALCN
from trainer.learning.smoothing import NEIGHBORS

_LEAST_RECALL, _FULL_RECALL = 0.95, 0.995
_CHEAP_SCAN = 2000
"""Scanning this many photos costs next to nothing beside the network, so a search may go on towards full recall."""
_TRIAL_QUERIES = 1000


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
