"""Where every method starts: the picture's main colours, and how many there are."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from trainer.learning.arrays import Array
from trainer.learning.cmeans import memberships
from trainer.segmenting.pixels import centers_of, colors, distances, flat, median

_MOST_FOUND = 8
_SAMPLE_SIDE = 64
_REFINEMENTS = 6
_SLACK = 1.5


def first_memberships(codes: Array, clusters: int | None) -> Array:
    """By the median-filtered picture's colours. Without `clusters`, as many as are compact and apart."""
    smooth = colors(median(codes, 5))
    step = max(1, round(codes[0].size ** 0.5 / _SAMPLE_SIDE))
    sample = flat(smooth[:, ::step, ::step])
    palettes = list(islice(_palettes(sample), clusters or _MOST_FOUND))
    if clusters is None and len(palettes) > 1:
        overlaps = np.array([_overlap(sample, centers) for centers in palettes[1:]])
        palettes = palettes[: 2 + np.flatnonzero(overlaps <= _SLACK * overlaps.min())[-1]]
    return memberships(distances(smooth, palettes[-1]))


def _palettes(sample: Array) -> Iterator[Array]:
    """One centre, then two, and so on, by splitting the cluster that is longest, until none can be split."""
    centers = sample.mean(axis=1)[None]
    while True:
        yield centers
        best = distances(sample, centers).argmin(axis=0)
        offsets = [sample[:, best == cluster] - center[:, None] for cluster, center in enumerate(centers)]
        lengths, axes = np.linalg.eigh([offset @ offset.T for offset in offsets])
        longest = lengths[:, -1].argmax()
        reach = np.sqrt(lengths[longest, -1] / max(1, offsets[longest].shape[1]))
        if reach < 1:  # a difference that the eye cannot see
            return
        shift = reach * axes[longest, :, -1]
        centers = np.concatenate([np.delete(centers, longest, axis=0), centers[longest] + [shift, -shift]])
        for _ in range(_REFINEMENTS):
            centers = centers_of(memberships(distances(sample, centers)) ** 2, sample)


def _overlap(sample: Array, centers: Array) -> float:
    """Xie and Beni's index: the clusters' spread over the distance between the nearest two."""
    costs = distances(sample, centers)
    apart = distances(centers.T, centers)[np.triu_indices(len(centers), 1)].min()
    return float(((memberships(costs) ** 2 * costs).sum(axis=0).mean() + 1) / max(apart, 1e-6))
