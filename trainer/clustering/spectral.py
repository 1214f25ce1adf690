"""Spectral clustering of photos, without being told the number of groups.

FALCN's boxes are compact, but the photos of one thing lie along a curve, as it turns or the light changes. So they
are first given coordinates in which a chain of near neighbours shrinks to a point. Nothing is photos x photos.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from trainer.arrays import Array, chunks, neighbors_among, normalize
from trainer.estimators.falcn import FALCN

STEPS = 200
"""How far the photos' coordinates diffuse. More steps give fewer and broader groups."""
_DIMENSIONS, _SAMPLE = 192, 4000
_ANCHOR_SHARE, _ANCHOR_PHOTOS = 0.25, 3
"""In the origin, the anchor weighs as much as this share of the photos and so many more."""
_WHITENINGS = 2
_TRUSTED_LINKS = 50
"""With fewer links than this, whitening fades out: they tell little about the folder."""
_LOOP = 1e-4
"""Each photo's link to itself. It holds back one whose other links are weaker: cosines under 0.4."""
_COORDINATES, _BOX_DIAGONAL = 128, 0.65


class Groups(NamedTuple):
    """Each photo's group, numbered from the largest, and how firmly it belongs there, from 0 to 1."""

    labels: Array
    memberships: Array


def group(
    features: Array, anchor: Array | None = None, faults: Array | None = None, steps: int = STEPS, seed: int = 0
) -> Groups:
    """Cluster `features`, which is photos x features, and give each photo's group and membership.

    `anchor` holds the mean features of pictures in general: a handful of photos, or a folder of one thing, cannot tell
    by themselves whether they are alike. Each row of `faults` is how a camera's fault changed some photo's features.
    """
    if not len(features):
        return Groups(np.empty(0, int), np.empty(0))
    embeddings, photo_of = np.unique(reduce_dimensions(features, anchor, faults, seed), axis=0, return_inverse=True)
    # Copies count once, or they would be all of each other's neighbours.
    labels, memberships = cluster_coordinates(diffuse(knn_graph(whiten(embeddings)), steps, seed), seed)
    labels, memberships = labels[photo_of.ravel()], memberships[photo_of.ravel()]
    _, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    return Groups(np.lexsort((first, -sizes)).argsort()[labels], memberships)


def reduce_dimensions(
    features: Array, anchor: Array | None = None, faults: Array | None = None, seed: int = 0
) -> Array:
    """Project photos x features on their leading principal components, at length 1. The inputs are as for `group`."""
    sample = features[np.random.default_rng(seed).permutation(len(features))[:_SAMPLE]].astype(np.float32)
    origin = sample.mean(axis=0)
    if anchor is not None:
        weight = _ANCHOR_SHARE * len(features) + _ANCHOR_PHOTOS
        origin += (anchor - origin) * weight / (weight + len(features))
    components = randomized_svd(_discount(sample - origin, faults), _DIMENSIONS, n_iter=2, random_state=seed)[2]
    axes = _discount(components, faults)  # the same as discounting every photo
    return np.concatenate(
        [normalize((features[part] - origin) @ axes.T) for part in chunks(*features.shape)], dtype="f4"
    )


def _discount(rows: Array, faults: Array | None) -> Array:
    """Shrink the directions in which faults move a photo, or all the blurred ones would form a group."""
    if faults is None or not faults.any():
        return rows
    _, lengths, directions = np.linalg.svd(faults, full_matrices=False)
    kept = (1 + 2 * lengths**2 / np.mean(lengths**2)) ** -0.5
    return np.asarray(rows - (rows @ directions.T * (1 - kept)) @ directions)


def knn_graph(embeddings: Array, neighbors: int = 5, power: float = 10, one_sided: float = 0.2) -> sparse.csr_array:
    """Build the sparse, symmetric k-nearest-neighbour graph of embeddings, weighted by this `power` of the cosine.

    `one_sided` is what a link counts for when only one of its photos has the other among its nearest.
    """
    count = len(embeddings)
    others = neighbors_among(embeddings, neighbors + 1)
    cosines = np.array([(embeddings * embeddings[column]).sum(axis=1) for column in others.T]).T
    photos = np.broadcast_to(np.arange(count)[:, None], others.shape)
    weights = np.where(others == photos, 0, cosines.clip(0) ** power)
    graph = sparse.csr_array((weights.ravel(), (photos.ravel(), others.ravel())), (count, count))
    return graph.minimum(graph.T) + one_sided * (graph + graph.T)


def whiten(embeddings: Array) -> Array:
    """Whiten embeddings by the scatter among mutual neighbours, which comes from pose or light and not identity."""
    whitened = embeddings
    for _ in range(_WHITENINGS):
        graph = knn_graph(whitened, neighbors=3, power=3, one_sided=0)  # a link between two things would merge them
        spread, axes = np.linalg.eigh(embeddings.T @ (graph.sum(axis=1)[:, None] * embeddings - graph @ embeddings))
        shrinkage = spread.mean() * (1 + _TRUSTED_LINKS / max(graph.sum(), 1e-6))
        whitened = normalize(embeddings @ axes / np.sqrt(spread.clip(0) + max(shrinkage, 1e-6))).astype(np.float32)
    return whitened


def diffuse(graph: sparse.csr_array, steps: int, seed: int = 0) -> Array:
    """Give a spectral embedding of the graph, as photos x coordinates, by diffusing random coordinates along its links.

    What is left of them lies in the graph's leading eigenvectors, however many those are. Photos that a random walk
    joins end in one direction, and the others at right angles.
    """
    graph = graph + sparse.diags_array(0.3 * graph.sum(axis=1) + _LOOP)
    scale = sparse.diags_array(graph.sum(axis=1) ** -0.5)
    step = (scale @ graph @ scale).astype(np.float32)
    coordinates = np.random.default_rng(seed).standard_normal((graph.shape[0], _COORDINATES), np.float32)
    for _ in range(steps):
        coordinates = step @ coordinates
    return normalize(coordinates)


def make_clusterer(seed: int = 0) -> FALCN:
    """Give an unfitted FALCN for diffused coordinates. Every box commits, so an outlier is a group of its own."""
    vigilance = 1 - _BOX_DIAGONAL / (2 * _COORDINATES**0.5)
    return FALCN(vigilance=vigilance, min_support=1, n_leading=_COORDINATES, bounds=(-1, 1), random_state=seed)


def cluster_coordinates(coordinates: Array, seed: int = 0) -> Groups:
    """Cluster diffused coordinates with FALCN, and give each photo's group and membership."""
    falcn = make_clusterer(seed)
    labels = falcn.fit(coordinates).labels_
    return Groups(labels, np.exp(-falcn.gamma_ * ((coordinates - falcn.cluster_centers_[labels]) ** 2).sum(axis=1)))
