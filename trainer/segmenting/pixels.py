"""What the methods compute on a picture's planes. Every array here is planes x height x width."""

import cv2
import numpy as np

from trainer.arrays import Array
from trainer.estimators.cmeans import weighted_means

_TO_LAB = np.array([100 / 255, 1, 1], np.float32)[:, None, None]


def colors(codes: Array) -> Array:
    """Convert OpenCV's 8-bit codes to CIELAB units, in which a distance is about what the eye sees."""
    return np.asarray((codes - np.float32(128)) * _TO_LAB)


def flat(planes: Array) -> Array:
    """Reshape planes to planes x pixels."""
    return planes.reshape(len(planes), -1)


def centers_of(weights: Array, features: Array) -> Array:
    """Give the clusters' weighted mean features, as clusters x features. `weights` has a plane for each cluster."""
    return weighted_means(flat(weights), flat(features).T)


def distances(features: Array, centers: Array) -> Array:
    """Give the squared distance of each pixel from each centre, with a plane for each centre."""
    costs = (-2 * centers) @ flat(features)
    costs += np.einsum("fp,fp->p", flat(features), flat(features))
    costs += (centers**2).sum(axis=1, keepdims=True)
    return np.asarray(costs).reshape(-1, *features.shape[1:])


def median(codes: Array, side: int) -> Array:
    """Apply a median filter of `side` x `side` pixels to each plane."""
    return np.array([cv2.medianBlur(plane, side) for plane in codes])


def around(planes: Array, kernel: Array) -> Array:
    """Give the sum over each pixel's neighbours, weighted by the kernel."""
    sums = np.empty_like(planes)
    for plane, total in zip(planes, sums, strict=True):
        cv2.filter2D(plane, -1, kernel, dst=total)
    return sums


def neighborhood(side: int) -> Array:
    """Give FLICM's kernel of `side` x `side`: `1 / (1 + distance)` for each neighbour, and 0 for the pixel itself."""
    distance = np.hypot(*(np.indices((side, side)) - side // 2))
    return np.asarray((distance > 0) / (1 + distance), np.float32)
