"""Six variants of fuzzy c-means, which differ in what a pixel's membership of a cluster costs.

Each takes a picture's 8-bit CIELAB codes and first memberships, and yields better ones for as long as it is asked.
"""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from trainer.arrays import Array
from trainer.estimators.cmeans import memberships, weighted_means
from trainer.segmenting.pixels import around, centers_of, colors, distances, flat, median, neighborhood

Method = Callable[[Array, Array], Iterator[Array]]

_MEDIAN_SIDE = 5
_TOLERATED_NOISE = 4.0
"""The variance about the medians at which they count as much as the pixels. With more, they count more."""
_CRISP = 1.5
"""With a fuzzifier of 2, clusters that differ only in lightness drift off to split the colour noise instead."""
_ROUNDNESS = 0.1
"""This share of a cluster's mean variance is added in every direction, so that none flattens into a sheet."""
_FIELD_STRENGTH, _FIELD_SIDE = 8.0, 5
_LEAST_VARIANCE = 4.0
_LEAST_LIKELIHOOD = 1e-3
"""So that no value, however strange, can outvote all of a pixel's neighbours."""
_SALIENCE_RANGE = (0.05, 0.95)
_TRUST_SIDE, _TRUST_POWER = 5, 2
_STATISTICS_PIXELS = 20_000


def plain(codes: Array, shares: Array) -> Iterator[Array]:
    """Yield the memberships of plain fuzzy c-means, whose cost is the squared distance from the cluster's centre."""
    pixels = colors(codes)
    while True:
        shares = memberships(distances(pixels, centers_of(shares**2, pixels)))
        yield shares


def gustafson_kessel(codes: Array, shares: Array) -> Iterator[Array]:
    """Yield Gustafson-Kessel memberships, whose cost is the Mahalanobis distance by each cluster's own covariance."""
    return _elliptic(_moments(colors(codes)), shares, 2)


def mahalanobis(codes: Array, shares: Array) -> Iterator[Array]:
    """Yield memberships whose cost is the Mahalanobis distance of the pixel and, as in FCM_S2, of its local median."""
    pixels, neighbors = colors(codes), colors(median(median(codes, _MEDIAN_SIDE), _MEDIAN_SIDE))
    weight = float(np.mean((pixels - neighbors) ** 2)) / _TOLERATED_NOISE
    return _elliptic((_moments(pixels) + weight * _moments(neighbors)) / (1 + weight), shares, _CRISP)


def flicm(codes: Array, shares: Array) -> Iterator[Array]:
    """Yield FLICM memberships, whose cost adds the neighbours' distances as far as they are outside the cluster."""
    pixels, kernel = colors(codes), neighborhood(3)
    while True:
        costs = distances(pixels, centers_of(shares**2, pixels))
        shares = memberships(costs + around((1 - shares) ** 2 * costs, kernel))
        yield shares


def salience(codes: Array, shares: Array) -> Iterator[Array]:
    """Yield FLICM memberships with feature weights: a feature counts the more the better it separates the clusters."""
    pixels, near, wide = colors(codes), neighborhood(3), neighborhood(_TRUST_SIDE)
    squares, variances = pixels**2, flat(pixels).var(axis=1) + _LEAST_VARIANCE
    wide /= wide.sum()
    trust = around(shares, wide)
    while True:
        # A pixel speaks for a cluster as far as its neighbours agree, so that an impulse speaks for none.
        weights = (shares * trust) ** 2
        centers = centers_of(weights, pixels)
        scatter = np.average(centers_of(weights, squares) - centers**2, axis=0, weights=flat(weights).sum(axis=1))
        # Lagrange's solution for the s, with Σ s = 1, that minimise Σ s² scatter / variance.
        scales = memberships((scatter + _LEAST_VARIANCE) / variances) / np.sqrt(variances)
        costs = distances(pixels * scales[:, None, None], centers * scales)
        shares = memberships(costs + around((1 - shares) * (1 - trust) * costs, near))
        trust = around(shares, wide)
        shares *= trust**_TRUST_POWER + 1e-6
        shares /= shares.sum(axis=0)
        yield shares


def markov(codes: Array, shares: Array) -> Iterator[Array]:
    """Yield memberships whose cost is the negative log-likelihood plus the KL divergence from a Markov field's prior.

    A feature's value comes from the cluster's own Gaussian, with the feature's salience as the chance, or else from one
    that all clusters share. The latter takes in features that tell nothing, and impulses.
    """
    levels, kernel = np.arange(256, dtype=np.float32), np.ones((_FIELD_SIDE, _FIELD_SIDE), np.float32)
    kernel *= _FIELD_STRENGTH / 2 / kernel.size
    prior, salient = shares, np.ones((len(codes), len(shares), 256), np.float32) * 0.9
    while True:
        # With only 256 levels, a feature's statistics are histograms and its likelihood is a table.
        counts = _histograms(codes, shares)
        own, shared = counts * salient, (counts * (1 - salient)).sum(axis=1, keepdims=True)
        chance = np.clip(own.sum(axis=(1, 2), keepdims=True) / counts[0].sum(), *_SALIENCE_RANGE)
        explained = chance * _gaussian(own, levels)
        likelihood = explained + (1 - chance) * _gaussian(shared, levels) + _LEAST_LIKELIHOOD
        salient = explained / likelihood
        prior = np.exp(around(shares + prior, kernel))
        prior /= prior.sum(axis=0)
        shares = prior.copy()  # Σ u cost + KL(u ‖ prior) is least where u is in proportion to prior · exp(-cost)
        for plane, tables in zip(codes, likelihood.astype(np.float32), strict=True):
            for share, table in zip(shares, tables, strict=True):
                share *= cv2.LUT(plane, table)
        shares /= shares.sum(axis=0)
        yield shares


def _moments(pixels: Array) -> Array:
    """The outer product of each pixel's `(L, a, b, 1)`. Covariances and Mahalanobis distances are linear in it."""
    extended = np.concatenate([pixels, np.ones_like(pixels[:1])])
    return np.asarray(extended[:, None] * extended).reshape(16, *pixels.shape[1:])


def _elliptic(moments: Array, shares: Array, fuzzifier: float) -> Iterator[Array]:
    identity = np.broadcast_to(np.eye(3), (len(shares), 3, 3))
    while True:
        means = centers_of(shares**fuzzifier, moments).reshape(-1, 4, 4).astype(np.float64)
        centers = means[:, :3, 3:]
        covariances = means[:, :3, :3] - centers @ centers.transpose(0, 2, 1)
        covariances += identity * (_ROUNDNESS * np.einsum("cff->c", covariances) / 3 + _LEAST_VARIANCE)[:, None, None]
        # Each ellipsoid has the same volume, or the widest would take every pixel.
        metrics = np.linalg.inv(covariances) * np.cbrt(np.linalg.det(covariances))[:, None, None]
        centering = np.concatenate([identity, -centers], axis=2)
        forms = centering.transpose(0, 2, 1) @ metrics @ centering
        shares = memberships(flat(forms).astype(np.float32) @ flat(moments), fuzzifier).reshape(shares.shape)
        yield shares


def _histograms(codes: Array, shares: Array) -> Array:
    """Each cluster's share of each level, as features x clusters x 256."""
    step = 1 + codes[0].size // _STATISTICS_PIXELS
    weights = flat(shares)[:, ::step].astype(np.float64)
    return np.array([[np.bincount(plane, row, 256) for row in weights] for plane in flat(codes)[:, ::step].astype(int)])


def _gaussian(counts: Array, levels: Array) -> Array:
    """The normal density at each level, fitted to each of the histograms along the last axis."""
    moments = weighted_means(counts.reshape(-1, len(levels)), np.stack([levels, levels**2], axis=1))
    mean, variance = moments[:, :1], moments[:, 1:] - moments[:, :1] ** 2 + _LEAST_VARIANCE
    return np.asarray(np.exp(-((levels - mean) ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)).reshape(
        counts.shape
    )


METHODS: dict[str, Method] = {
    "markov": markov,
    "mahalanobis": mahalanobis,
    "salience": salience,
    "fcm": plain,
    "gk": gustafson_kessel,
    "flicm": flicm,
}
