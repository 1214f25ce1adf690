"""The map: each cluster as an island of photos on a lattice, with similar islands and similar photos near each other.

Only the clusters' centres go through t-SNE, which keeps it to seconds for any gallery, and no photo hides another.
"""

from pathlib import Path

import numpy as np
from msgspec import Struct
from scipy.spatial.distance import cdist
from sklearn.manifold import TSNE

from edge_agent.index import IndexTable
from edge_agent.modelfile.archive import open_model
from edge_agent.modelfile.tables import NO_LABEL, PhotoTable
from trainer.arrays import Array, group_indices, group_means

_SHORE = 0.8
"""From the middle of an outermost photo to its island's edge. A photo is 1 wide."""
_GAP, _ROUNDS, _LEAST_FOR_TSNE = 0.5, 400, 12
_PULL = np.array([0.03, 0.07])


class Island(Struct, frozen=True):
    """`labels` has the commonest first, and `photos` are each one's name and middle."""

    cluster: int
    x: float
    y: float
    radius: float
    labels: list[str]
    photos: list[tuple[str, float, float]]


Layout = list[Island]


def map_of(path: Path) -> Layout:
    """Lay out the clusters and the photos of the model at `path`."""
    with open_model(path) as model:
        index, table = model.table("index", IndexTable), model.table("photos", PhotoTable)
        labels = [label.name for label in model.manifest.labels]
    clusters, cluster_of = np.unique(np.frombuffer(index.cluster_of, "<u4"), return_inverse=True)
    places, centers, radii = arrange(index.embeddings(), cluster_of)
    across, down = places.round(2).T.tolist()
    islands = []
    for number, photos in enumerate(group_indices(cluster_of)):
        found, counts = np.unique(table.label_numbers()[photos], return_counts=True)
        commonest = [labels[label] for label in found[np.argsort(-counts, kind="stable")] if label != NO_LABEL]
        placed = [(table.paths[photo].decode(), across[photo], down[photo]) for photo in photos.tolist()]
        x, y = centers[number].tolist()
        islands.append(Island(int(clusters[number]), x, y, float(radii[number]), commonest, placed))
    return islands


def arrange(embeddings: Array, cluster_of: Array) -> tuple[Array, Array, Array]:
    """Each photo's place, and each cluster's centre and radius. Clusters are numbered without gaps."""
    places, groups = np.empty((len(embeddings), 2)), group_indices(cluster_of)
    for photos in groups:
        places[photos] = _seat(_principal_plane(embeddings[photos]))
    radii = np.array([np.linalg.norm(places[photos], axis=1).max() + _SHORE for photos in groups])
    centers = _pack(_flatten(group_means(embeddings, cluster_of)), radii)
    return places + centers[cluster_of], centers, radii


def _principal_plane(rows: Array) -> Array:
    left, spread, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    plane = (left * spread)[:, :2]
    return np.pad(plane, ((0, 0), (0, 2 - plane.shape[1])))


def _seat(points: Array) -> Array:
    """The roundest patch of lattice cells, filled column by column in the order of the points."""
    reach = int(len(points) ** 0.5) + 1
    lattice = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    cells = lattice[np.argsort(np.linalg.norm(lattice - (0.49, 0.48), axis=1))[: len(points)]]
    cells = cells[np.lexsort(cells.T[::-1])]
    column = np.empty(len(points))
    column[np.argsort(points[:, 0], kind="stable")] = cells[:, 0]
    seats = np.empty((len(points), 2))
    middles = (cells.mean(axis=0), (cells.min(axis=0) + cells.max(axis=0)) / 2)
    seats[np.lexsort((points[:, 1], column))] = cells - min(middles, key=lambda middle: cdist([middle], cells).max())
    return seats


def _flatten(centers: Array) -> Array:
    centers = centers + np.random.default_rng(0).normal(0, 1e-4, centers.shape)  # t-SNE crashes if all are equal
    if len(centers) < _LEAST_FOR_TSNE:
        return _principal_plane(centers)
    return np.asarray(TSNE(perplexity=min(20, len(centers) / 4), max_iter=500, random_state=0).fit_transform(centers))


def _pack(points: Array, radii: Array) -> Array:
    """Draw the discs together into a wide oval, while those that overlap push each other apart."""
    needed = radii[:, None] + radii + _GAP
    np.fill_diagonal(needed, 0)
    points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-9) * np.linalg.norm(radii + _GAP)
    points = points + np.random.default_rng(0).normal(0, 0.01, points.shape)
    for turn in range(_ROUNDS):
        apart = cdist(points, points) + 1e-9
        push = 0.5 * (needed - apart).clip(0) / apart
        pull = _PULL / len(points) ** 0.5 * max(1 - 1.5 * turn / _ROUNDS, 0)
        points = points * (1 - pull) + push.sum(axis=1, keepdims=True) * points - push @ points
    return np.asarray(points)
