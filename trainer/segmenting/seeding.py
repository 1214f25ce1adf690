"""Initialising the clusters: a picture's main colours, and how many there are."""

from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np

from trainer.arrays import Array
from trainer.estimators.cmeans import memberships
from trainer.segmenting.pixels import centers_of, colors, distances, flat, median

_MOST_FOUND = 8
_SAMPLE_PIXELS = 8192
_REFINEMENTS = 6
_LEAST_GAP, _LEAST_INNER_SHARE = 8.0, 0.3


def first_memberships(codes: Array, clusters: int | None) -> Array:
    """Give initial memberships, as clusters x height x width, from the median-filtered picture's main colours.

    Without `clusters`, there are as many as look like regions.
    """
    smooth = median(codes, 5)
    sample = colors(_denoised(smooth))
    palettes = list(islice(_palettes(flat(sample)), clusters or _MOST_FOUND))
    if clusters is None:
        palettes[2:] = [centers for centers in palettes[2:] if _are_regions(sample, centers)]
        palettes[1:2] = [centers for centers in palettes[1:2] if _gap(centers) >= _LEAST_GAP]
    return memberships(distances(colors(smooth), palettes[-1]))


def _denoised(codes: Array) -> Array:
    """A small copy without the last of the noise, which would pass for a colour. Medians mix none at the edges."""
    while codes[0].size > _SAMPLE_PIXELS:
        codes = median(np.ascontiguousarray(codes[:, ::2, ::2]), 5)
    return codes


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


def _are_regions(sample: Array, centers: Array) -> bool:
    """Whether the colours are distinct, and each has an area of its own and is not just the rim of others."""
    best = distances(sample, centers).argmin(axis=0).astype(np.uint8)
    inner = best[cv2.morphologyEx(best, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0]
    areas, inner_areas = (np.bincount(pixels.ravel(), minlength=len(centers)) for pixels in (best, inner))
    return _gap(centers) >= _LEAST_GAP and bool((inner_areas > _LEAST_INNER_SHARE * areas).all())


def _gap(centers: Array) -> float:
    return float(np.sqrt(distances(centers.T, centers)[np.triu_indices(len(centers), 1)].min().clip(0)))
