"""Geometric verification: checking with RANSAC that a reference photo really lies in a frame, and where."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_agent.keypoints import hamming
from edge_agent.keypoints.detection import Keypoints, Points, as_pairs, as_points
from edge_agent.keypoints.index import MINIATURE_SIDE, Reference
from edge_agent.pictures import Image

_FARTHEST_PAIR = 70
"""In bits."""
_MOST_PAIRS, _HYPOTHESES = 150, 40
_LEAST_PAIRS = 4
_PERSPECTIVE_PAIRS = 10
"""Fewer pairs than this fix an affine map better than a homography."""
_SLACK = 0.35
"""How far a tilt may move a keypoint from where one pair alone expects it, as a share of the way between them."""
_TOLERANCE, _CELL = 3.0, 8
"""In the reference's pixels: how near a warp must bring a pair, and how far apart two positions are distinct."""
_SAMPLES = 3
_NEXT = [1, 2, 3, 0]


class Alignment(NamedTuple):
    """Where a reference lies in a frame.

    `corners` are in the frame's pixels, `support` counts the distinct inliers, and `correlation`, from -1 to 1,
    compares the reference's pixels with the frame's there.
    """

    corners: Points
    support: int
    correlation: float

    @property
    def evidence(self) -> float:
        """The strength of the match: about 0.2 by chance, 1 for a shared logo, and 5 to 100 for the thing itself."""
        return self.support * max(self.correlation, 0.15) ** 2

    def covers(self, positions: Points) -> NDArray[np.bool_]:
        """Give a mask of the `positions` that lie inside the aligned outline."""
        edges = self.corners[_NEXT] - self.corners
        return np.asarray((((positions - self.corners[:, None]) * edges[:, None].conj()).imag >= 0).all(axis=0))


def align(reference: Reference, seen: Keypoints, frame: Image) -> Alignment | None:
    """Fit a homography or an affine map from the reference to the frame's keypoints `seen`, by RANSAC.

    Gives None if too few keypoints match, or if no camera could see the reference so.
    """
    known, seen = _consistent_matches(*_match_descriptors(reference.keypoints(), seen))
    if len(known.positions) < _LEAST_PAIRS:
        return None
    tolerance = _TOLERANCE * float(np.abs(seen.arrows).mean() / np.abs(known.arrows).mean())
    source, target = as_pairs(known.positions), as_pairs(seen.positions)
    affine, inliers = cv2.estimateAffine2D(source, target, None, cv2.RANSAC, 2 * tolerance, 50, 0.99, 0)
    if affine is None:
        return None
    warps = [(np.vstack([affine, [0, 0, 1]]), inliers)]
    if inliers.sum() >= _PERSPECTIVE_PAIRS:
        warps.insert(0, cv2.findHomography(source, target, cv2.USAC_FAST, tolerance, maxIters=50))
    width, height = reference.size
    outline = np.array([[[0, 0], [width, 0], [width, height], [0, height]]], np.float32)
    for warp, inliers in warps:
        if warp is not None and _is_plausible(corners := as_points(cv2.perspectiveTransform(outline, warp)), reference):
            # One corner is often found at several sizes, so positions count and keypoints do not.
            support = len(set(as_points(source[inliers.ravel() > 0] // _CELL).tolist()))
            return Alignment(corners, support, _correlation(reference, frame, warp))
    return None


def _match_descriptors(known: Keypoints, seen: Keypoints) -> tuple[Keypoints, Keypoints]:
    """The frame's keypoints beside their nearest in the reference, the closest pairs first."""
    distances, nearest = (found.ravel() for found in hamming.nearest(seen.descriptors, known.descriptors))
    best = distances.argsort(kind="stable")[:_MOST_PAIRS]
    best = best[distances[best] <= _FARTHEST_PAIR]
    return known.select(nearest[best]), seen.select(best)


def _consistent_matches(known: Keypoints, seen: Keypoints) -> tuple[Keypoints, Keypoints]:
    """Keep the largest group of matches that roughly agree on rotation, scale and shift. One match fixes all three."""
    if not len(known.positions):
        return known, seen
    motions = seen.arrows / known.arrows
    hypotheses = motions[:_HYPOTHESES, None]
    expected = hypotheses * (known.positions - known.positions[:_HYPOTHESES, None])
    missed = np.abs(seen.positions - seen.positions[:_HYPOTHESES, None] - expected)
    scale = np.abs(hypotheses)
    agree = (missed < _SLACK * np.abs(expected) + _TOLERANCE * scale) & (np.abs(motions - hypotheses) < scale / 2)
    group = agree[agree.sum(axis=1).argmax()]
    return known.select(group), seen.select(group)


def _is_plausible(corners: Points, reference: Reference) -> bool:
    """Whether the outline is convex, not mirrored, and not squeezed more than a steep tilt does."""
    edges = corners[_NEXT] - corners
    stretch = np.abs(edges) / (reference.size * 2)
    if not stretch.max() < 3 * stretch.min():
        return False
    return bool((np.sin(np.angle(edges[_NEXT] / edges)) > 0.5).all())


def _correlation(reference: Reference, frame: Image, warp: NDArray[np.floating]) -> float:
    """The correlation of the reference's miniature with that part of the frame. A shared logo alone gives little."""
    side = _SAMPLES * MINIATURE_SIDE
    across, down = (extent / side for extent in reference.size)
    sampling = warp @ [[across, 0, across / 2], [0, down, down / 2], [0, 0, 1]]
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    view = cv2.warpPerspective(frame, sampling, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    ours, theirs = _high_pass(reference.picture()), _high_pass(miniature(np.asarray(view)))
    return float(np.vdot(ours, theirs))


def miniature(picture: Image) -> Image:
    """Shrink a picture to `MINIATURE_SIDE` pixels each way, for the correlation check."""
    return np.asarray(cv2.resize(picture, (MINIATURE_SIDE, MINIATURE_SIDE), interpolation=cv2.INTER_AREA))


def _high_pass(picture: Image) -> NDArray[np.float32]:
    """Remove the shading, and scale to length 1. The root keeps glare and strong edges from outweighing the rest."""
    values = picture.astype(np.float32)
    detail = cv2.GaussianBlur(values, (3, 3), 0.7) - cv2.blur(values, (7, 7))
    detail = detail / np.sqrt(np.abs(detail) + 4)
    return np.asarray(detail / (np.linalg.norm(detail) + 1e-6), np.float32)
