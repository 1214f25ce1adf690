"""From a frame to one vector of features."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from edge_agent.encoders import classic, tamura
from edge_agent.errors import ModelError
from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import clean
from edge_agent.runtime import Vectors, load_network

BUILT_IN = {classic.NAME: classic, tamura.NAME: tamura}
"""The encoders that are code, not networks. Each module has a `SIZE` and an `encode`."""


class Encoder(NamedTuple):
    """A way to describe a clean picture of `size` x `size`: by a network's graph or, with none, by `BUILT_IN` code."""

    name: str
    size: int
    graph: bytes | None = None


class Features:
    """Cleans a frame and joins what each encoder makes of it."""

    def __init__(self, encoders: Sequence[Encoder], threads: int = 1) -> None:
        self._encoders = [(encoder.size, _prepare(encoder, threads)) for encoder in encoders]

    def __call__(self, frame: Image) -> Vectors:
        return np.concatenate(list(self.each(frame)))

    def each(self, frame: Image) -> Iterator[Vectors]:
        """Each encoder's features, worked out only when asked for. Those of one size share one cleaned picture."""
        pictures: dict[int, Image] = {}
        for size, encode in self._encoders:
            if size not in pictures:
                pictures[size] = clean(frame, size)
            yield encode(pictures[size])

    @cached_property
    def spans(self) -> list[slice]:
        """Where each encoder's features lie in the joined vector."""
        widths = map(len, self.each(np.zeros((32, 32, 3), np.uint8)))
        return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]


def _prepare(encoder: Encoder, threads: int) -> Callable[[Image], Vectors]:
    if encoder.graph is not None:
        network = load_network(encoder.graph, encoder.size, threads)
        return lambda picture: network(picture=picture[None])[0][0]
    if encoder.name not in BUILT_IN:
        raise ModelError(f"it needs the encoder '{encoder.name}', which this release lacks: upgrade falcn")
    encode: Callable[[Image], Vectors] = BUILT_IN[encoder.name].encode
    return encode
