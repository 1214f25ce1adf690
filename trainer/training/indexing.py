"""Building the index: each photo's cluster, and how many clusters a search must scan for its recall."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from edge_agent.index import Index, IndexTable
from trainer.arrays import Array, nearest
from trainer.estimators.falcn import FALCN

RECALL_AT = 10
_LEAST_RECALL = 0.955
"""A little over the promised 0.95, since it is measured on a sample."""
_COVERAGES = (0.95, 0.96, 0.965, 0.97, 0.975, 0.98, 0.99, 0.997)
"""Shares of the true neighbours whose clusters are scanned. Rounding to codes loses a few more."""
_CHEAP_SCAN = 1500
"""Scanning this many photos costs next to nothing beside the network, so a search may go on towards full recall."""
_TRIAL_QUERIES = 1000


FitClusters: TypeAlias = Callable[[Array, int, int], FALCN]
"""Takes embeddings, about how many clusters they should form, and a seed."""


def falcn_clusters(embeddings: Array, count: int, seed: int) -> FALCN:
    """Fit FALCN with about `count` clusters to the embeddings."""
    return FALCN(n_clusters=count, random_state=seed).fit(embeddings)


def build_index(
    stored: Array, views: Array, seed: int = 0, fit: FitClusters = falcn_clusters
) -> tuple[FALCN, IndexTable]:
    """Cluster the `stored` embeddings, and give the clusters and the index.

    The depth of a search is tuned for recall, with some of the photos' embedded `views` as queries.
    """
    clusters = fit(stored, round(len(stored) ** 0.55), seed)
    table = IndexTable.build(stored, clusters.labels_, len(clusters.cluster_centers_), cutoff=0.0)
    rows = views.reshape(-1, views.shape[-1])
    queries = rows[np.random.default_rng(seed).permutation(len(rows))[:_TRIAL_QUERIES]]
    return clusters, replace(
        table, cutoff=_cutoff(Index(table), clusters, queries, nearest(queries, stored, RECALL_AT))
    )


def recall(found: list[Array], truth: Array) -> float:
    """Give the mean share of each query's true neighbours that are among those found."""
    return float(np.mean([np.isin(right, own).mean() for own, right in zip(found, truth, strict=True)]))


def _cutoff(index: Index, clusters: FALCN, queries: Array, truth: Array) -> float:
    """The highest that reaches the recall, or a lower one that is still cheap."""
    memberships = clusters.transform(queries)
    shares = memberships / memberships.max(axis=1, keepdims=True)
    needed = np.take_along_axis(shares, clusters.labels_[truth], axis=1)
    cutoffs = np.quantile(needed, 1 - np.array(_COVERAGES), method="lower").tolist()
    # Views are easier than new photos, so go well beyond what they need if that is cheap.
    deeper = [*(cutoffs[-1] ** power for power in (1.5, 2, 4)), 0.0]
    sizes = np.bincount(clusters.labels_)
    cheap = [cutoff for cutoff in cutoffs + deeper if ((shares >= cutoff) @ sizes).mean() <= _CHEAP_SCAN][-1:]
    for index.cutoff in cheap + [cutoff for cutoff in cutoffs if cutoff < min(cheap, default=2)]:
        found = [index.search(*query, RECALL_AT)[0] for query in zip(queries, memberships, strict=True)]
        if recall(found, truth) >= _LEAST_RECALL:
            break
    return float(index.cutoff)
