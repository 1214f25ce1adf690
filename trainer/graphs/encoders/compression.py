"""Checking that an encoder's graph gives usable features, and compressing it as far as they allow."""

import copy
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import onnx

from edge_agent.errors import FalcnError
from edge_agent.pictures import Image
from edge_agent.runtime import load_graph
from trainer.arrays import Array
from trainer.graphs.graph_optimization import optimize
from trainer.graphs.quantization import quantize

MOST_FEATURES = 8192
"""The projection's time grows with the cube of their number, and its memory with the square."""
_TOLERANCE = 0.35
"""How far rewriting may move features, as a share of how far those of different pictures lie from their mean."""


def compress_encoder(network: onnx.ModelProto, pictures: Sequence[Image]) -> bytes:
    """Serialize a float network: optimized and quantized, or else only quantized, or else as it is.

    It takes the first form whose features of the `pictures` stay close to the original's.
    """
    plain = network.SerializeToString(deterministic=True)
    expected = _features(plain, pictures)
    if not np.isfinite(expected).all():
        raise FalcnError("its features are not finite: check its weights, and the levels that its input wants")
    if not np.ptp(expected, axis=0).any():
        raise FalcnError("it gives the same features for every picture")
    if expected.shape[1] > MOST_FEATURES:
        raise FalcnError(f"it gives {expected.shape[1]} features, and the limit is {MOST_FEATURES}: pool them")
    allowed = _TOLERANCE * np.linalg.norm(expected - expected.mean(axis=0))
    for rewrite in (optimize, copy.deepcopy):
        with suppress(Exception):  # the rewrites know the usual patterns, and a third party's graph may have any
            packed = quantize(rewrite(network))
            if np.linalg.norm(_features(packed, pictures) - expected) <= allowed:
                return packed
    return bytes(plain)


def _features(graph: bytes, pictures: Sequence[Image]) -> Array:
    run = load_graph(graph)
    return np.concatenate([run(picture=picture[None])[0] for picture in pictures])
