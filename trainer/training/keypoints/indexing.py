"""Clustering the references' descriptors, so that a frame's keypoint is compared with a few hundred of them."""

from collections.abc import Mapping

import numpy as np

from edge_agent.keypoints import hamming
from edge_agent.keypoints.index import Entry, KeypointTable, Reference, rows
from trainer.arrays import Array, group_means, renumber

VOTERS = 100
_PASSES = 5
_ROWS_PER_CLUSTER = 50


def build_table(references: Mapping[int, Reference], seed: int = 0) -> KeypointTable:
    """Build the keypoint index of these references, which are given by their photos' numbers."""
    voters = np.concatenate([rows(reference.descriptors)[:VOTERS] for reference in references.values()])
    centers = _centers(voters, round(2 * len(voters) ** 0.5), np.random.default_rng(seed)).tobytes()
    return KeypointTable(centers, [entry(photo, kept, centers) for photo, kept in references.items()])


def entry(photo: int, reference: Reference, centers: bytes) -> Entry:
    """Make a reference's index entry, with its voting keypoints assigned to the nearest of the existing `centers`."""
    return Entry(
        photo, reference, _nearest(rows(reference.descriptors)[:VOTERS], rows(centers)).astype("<u2").tobytes()
    )


def _centers(descriptors: Array, count: int, rng: np.random.Generator) -> Array:
    """k-majority: k-means in which each bit of a centre is that of most of its members."""
    sample = rng.permutation(descriptors)[: count * _ROWS_PER_CLUSTER]
    bits, centers = np.unpackbits(sample, axis=1).astype(np.float32), sample[:count]
    for _ in range(_PASSES):
        centers = np.packbits(group_means(bits, renumber(_nearest(sample, centers))) > 0.5, axis=1)
    return centers


def _nearest(descriptors: Array, centers: Array) -> Array:
    return hamming.nearest(descriptors, centers)[1].ravel()
