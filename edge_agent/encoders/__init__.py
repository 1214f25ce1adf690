"""Feature extraction: from a BGR frame to one feature vector."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from edge_agent.encoders.built_in import BUILT_IN
from edge_agent.errors import ModelError
from edge_agent.modelfile.archive import ModelFile
from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import clean
from edge_agent.runtime import Vectors, load_graph, memory
from edge_agent.runtime.gpu import ACCELERATORS, Gpu
from edge_agent.runtime.selection import graph_part
from edge_agent.timing import Timer, no_timer


class Encoder(NamedTuple):
    """A feature extractor for cleaned pictures of `size` x `size`: a network's graph or, with none, `BUILT_IN` code."""

    name: str
    size: int
    graph: bytes | None = None


class Execution(NamedTuple):
    """How networks run: the threads for each frame, the GPU if one is allowed, and the timer of the stages."""

    threads: int = 1
    gpu: Gpu | None = None
    timer: Timer = no_timer


ONE_THREAD = Execution()


def read_graph(model: ModelFile, name: str) -> bytes:
    """Read the bytes of a model's graph `name`, in the format that this machine runs."""
    return model.read(graph_part(model.manifest.parts, name))


def read_encoders(model: ModelFile) -> list[Encoder]:
    """Read a model's encoders, with their graphs in the format that this machine runs."""
    return [Encoder(e.name, e.size, read_graph(model, e.part) if e.part else None) for e in model.manifest.encoders]


class FeatureExtractor:
    """Takes a BGR frame of any size, cleans it, and gives the encoders' features concatenated in one vector."""

    def __init__(self, encoders: Sequence[Encoder], execution: Execution = ONE_THREAD) -> None:
        self._timer = execution.timer
        self._accelerators: set[str] = set()
        self._encoders = [(encoder.size, self._load(encoder, execution)) for encoder in encoders]

    def __call__(self, frame: Image) -> Vectors:
        return np.concatenate(list(self.each(frame)))

    @property
    def accelerator(self) -> str:
        """What the slowest of its networks runs on."""
        return min(self._accelerators, key=ACCELERATORS.index, default=ACCELERATORS[0])

    def each(self, frame: Image) -> Iterator[Vectors]:
        """Yield each encoder's features of a frame, lazily. Encoders of one size share one cleaned picture."""
        pictures: dict[int, Image] = {}
        for size, encode in self._encoders:
            if size not in pictures:
                with self._timer("Cleaning"):
                    pictures[size] = clean(frame, size)
            with self._timer("Encoding"):
                features = encode(pictures[size])
            yield features

    @cached_property
    def spans(self) -> list[slice]:
        """Where each encoder's features lie in the joined vector."""
        widths = map(len, self.each(np.zeros((32, 32, 3), np.uint8)))
        return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]

    def _load(self, encoder: Encoder, execution: Execution) -> Callable[[Image], Vectors]:
        if encoder.graph is None:
            if encoder.name not in BUILT_IN:
                raise ModelError(f"it needs the encoder '{encoder.name}', which this release lacks: upgrade falcn")
            return BUILT_IN[encoder.name].encode
        network = load_graph(encoder.graph, execution.threads)
        if execution.gpu:
            network = execution.gpu.accelerate(network, encoder.graph, encoder.size, execution.threads)
        memory.trim()
        self._accelerators.add(network.accelerator)
        return lambda picture: network(picture=picture[None])[0][0]
