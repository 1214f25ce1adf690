"""From a frame to one vector of features."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from edge_agent.encoders import classic
from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import clean
from edge_agent.runtime import Vectors, load_network


class Encoder(NamedTuple):
    """A way to describe a clean picture of `size` x `size`: by a network's graph or, with none, by `classic`."""

    name: str
    size: int
    graph: bytes | None = None


class Features:
    """Cleans a frame and joins what each encoder makes of it."""

    def __init__(self, encoders: Sequence[Encoder], threads: int = 1) -> None:
        self._encoders = [(encoder.size, _prepare(encoder, threads)) for encoder in encoders]
        self._sizes = {encoder.size for encoder in encoders}

    def __call__(self, frame: Image) -> Vectors:
        pictures = {size: clean(frame, size) for size in self._sizes}
        return np.concatenate([encode(pictures[size]) for size, encode in self._encoders])


def _prepare(encoder: Encoder, threads: int) -> Callable[[Image], Vectors]:
    if encoder.graph is None:
        return classic.encode
    network = load_network(encoder.graph, encoder.size, threads)
    return lambda picture: network(picture=picture[None])[0][0]
