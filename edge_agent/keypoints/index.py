"""The keypoints of reference photos, and an inverted file of the most distinctive ones, which collects votes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import faiss
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edge_agent.keypoints.detection import DESCRIPTOR_BYTES, Keypoints, as_pairs, as_points
from edge_agent.keypoints.hamming import one_thread
from edge_agent.pictures import Image

SIDE = 256
"""The pixels along a reference's longer side, so that a position fits two bytes."""
MINIATURE_SIDE = 24

_VOTES_EACH = 4
_FARTHEST_VOTE, _VOTE_WIDTH = 64, 45
"""In bits. A vote's weight falls with its distance as a bell curve of that width."""
_ROTATION_BINS = 12
_BITS = 8 * DESCRIPTOR_BYTES
_DIRECTIONS = np.exp(1j * np.pi / 128 * np.arange(256)).astype(np.complex64)


class Reference(Struct, frozen=True, array_like=True):
    """The stored keypoints and miniature of a flat thing's photo. `size` is its width and height in pixels."""

    size: tuple[int, int]
    shapes: bytes
    """Four bytes for each keypoint: x, y, size, and orientation in 256ths of a turn."""
    descriptors: bytes
    miniature: bytes
    """The whole thing in `MINIATURE_SIDE` squared BGR pixels."""

    @classmethod
    def of(cls, size: tuple[int, int], keypoints: Keypoints, miniature: Image) -> "Reference":
        """Pack a photo's keypoints and miniature for storage."""
        angles = np.rint(np.angle(keypoints.arrows) * (128 / np.pi)) % 256
        shapes = np.column_stack([as_pairs(keypoints.positions), np.abs(keypoints.arrows) + 0.5, angles]).clip(0, 255)
        return cls(size, shapes.astype(np.uint8).tobytes(), keypoints.descriptors.tobytes(), miniature.tobytes())

    def keypoints(self) -> Keypoints:
        """Unpack the keypoints, in the reference's pixels."""
        shapes = np.frombuffer(self.shapes, np.uint8).reshape(-1, 4)
        return Keypoints(
            as_points(shapes[:, :2] + 0.5), shapes[:, 2] * _DIRECTIONS[shapes[:, 3]], rows(self.descriptors)
        )

    def picture(self) -> Image:
        """Unpack the miniature as a BGR picture."""
        return np.frombuffer(self.miniature, np.uint8).reshape(MINIATURE_SIDE, MINIATURE_SIDE, 3)


class Entry(Struct, frozen=True, array_like=True):
    """A reference in the index. Its first keypoints vote: `clusters` has a little-endian uint16 for each of them."""

    photo: int
    reference: Reference
    clusters: bytes


class KeypointTable(Struct, frozen=True):
    """The keypoint index as a model file stores it."""

    centers: bytes
    """A descriptor for each cluster."""
    entries: list[Entry]


class Votes(NamedTuple):
    """A frame's votes: for each, the keypoint that cast it, its choice of entry and rotation bin, and its weight."""

    entries: NDArray[np.integer]
    voters: NDArray[np.integer]
    choices: NDArray[np.integer]
    weights: NDArray[np.floating]

    def ranking(self, voting: NDArray[np.bool_]) -> Iterator[tuple[int, float]]:
        """Yield each entry's number and its total vote, best first.

        Only the keypoints in the mask `voting` count, and only those that agree on the entry's rotation.
        """
        votes = np.bincount(self.choices, self.weights * voting[self.voters], len(self.entries) * _ROTATION_BINS)
        by_rotation = votes.reshape(-1, _ROTATION_BINS)
        totals = (by_rotation + np.roll(by_rotation, 1, axis=1)).max(axis=1)
        return ((int(self.entries[best]), float(totals[best])) for best in (-totals).argsort())


class KeypointIndex:
    """An inverted file of binary descriptors, which finds the references that a frame's keypoints resemble most."""

    def __init__(self, table: KeypointTable) -> None:
        self.entries = table.entries
        centers = rows(table.centers)
        router = faiss.IndexBinaryFlat(_BITS)
        router.add(centers)
        self._lists: Any = faiss.IndexBinaryIVF(router, _BITS, len(centers))
        self._lists.nprobe = max(1, len(centers).bit_length() // 2)  # the finer they are, the more a keypoint strays
        self._add(table.entries, len(centers))

    def _add(self, entries: list[Entry], count: int) -> None:
        """Each cluster is filled at once, so that it takes no more memory than it needs."""
        voters = [len(entry.clusters) // 2 for entry in entries]
        kept = [(entry.reference, own) for entry, own in zip(entries, voters, strict=True)]
        clusters = np.frombuffer(b"".join(entry.clusters for entry in entries), "<u2")
        descriptors = rows(b"".join(reference.descriptors[: DESCRIPTOR_BYTES * own] for reference, own in kept))
        angles = np.frombuffer(b"".join(reference.shapes[3 : 4 * own : 4] for reference, own in kept), np.uint8)
        if not len(clusters) == len(descriptors) == len(angles) or clusters.max(initial=0) >= count:
            raise ValueError("its keypoints do not fit their clusters")
        # A keypoint's id carries all that its vote needs: the entry, and the orientation in the low byte.
        ids = np.repeat(np.arange(len(entries), dtype=np.int64) << 8, voters) | angles
        for cluster, own in enumerate(np.split(clusters.argsort(kind="stable"), np.bincount(clusters).cumsum()[:-1])):
            if len(own):
                own_ids, codes = ids[own], descriptors[own]
                self._lists.invlists.add_entries(cluster, len(own), faiss.swig_ptr(own_ids), faiss.swig_ptr(codes))
        self._lists.ntotal = len(ids)

    def vote(self, seen: Keypoints) -> Votes:
        """Let each of a frame's keypoints vote for the references that hold its few nearest descriptors."""
        with one_thread():
            distances, ids = self._lists.search(seen.descriptors, _VOTES_EACH + 1)
        closeness = np.exp(-((distances / _VOTE_WIDTH) ** 2))
        # A corner that many references have says little, so a vote counts by its lead over the first that gets none.
        leads = closeness[:, :-1] - closeness[:, -1:]
        voters, rank = np.nonzero(distances[:, :-1] <= _FARTHEST_VOTE)
        ids, weights = ids[voters, rank], leads[voters, rank]
        angles = np.angle(seen.arrows[voters] * _DIRECTIONS[ids & 255].conj()) * (_ROTATION_BINS / (2 * np.pi))
        entries, entry_of = np.unique(ids >> 8, return_inverse=True)
        return Votes(
            entries, voters, entry_of * _ROTATION_BINS + np.floor(angles).astype(int) % _ROTATION_BINS, weights
        )


def rows(descriptors: bytes) -> NDArray[np.uint8]:
    """View packed descriptors as an array of keypoints x `DESCRIPTOR_BYTES`."""
    return np.frombuffer(descriptors, np.uint8).reshape(-1, DESCRIPTOR_BYTES)
