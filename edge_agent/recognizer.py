"""From a frame to its answer."""

from os import PathLike
from pathlib import Path

import numpy as np

from edge_agent.encoders import Encoder, Features
from edge_agent.errors import PictureError
from edge_agent.index import Index, IndexTable
from edge_agent.modelfile.archive import ModelFile, open_model
from edge_agent.modelfile.tables import NO_LABEL, PhotoTable
from edge_agent.pictures import Image
from edge_agent.results import THRESHOLD, WHOLE_FRAME, Candidate, Neighbor, Result, Thing
from edge_agent.runtime import Graph, Vectors

SHORTLIST = 24
"""The RBF network scores only the labels of this many nearest photos, unless the model has no more labels than this."""


class Recognizer:
    """Names what a frame shows and finds the gallery's nearest photos. It is stateless and thread-safe."""

    def __init__(self, model: ModelFile, threads: int = 1) -> None:
        manifest = model.manifest
        self.model_id = model.id
        self.labels = tuple(label.name for label in manifest.labels)
        self._details = {label.name: label.details for label in manifest.labels if label.details}
        self._scale = manifest.scale
        encoders = [Encoder(e.name, e.size, model.read(e.part) if e.part else None) for e in manifest.encoders]
        self._features = Features(encoders, threads)
        self._routing = Graph(model.read("routing"))
        self._head = Graph(model.read("head")) if self.labels else None
        self._index = Index(model.table("index", IndexTable))
        photos = model.table("photos", PhotoTable)
        self._paths, self._label_of = photos.paths, photos.label_numbers()

    @classmethod
    def load(cls, path: str | PathLike[str], threads: int = 1) -> "Recognizer":
        """Load a `.falcn` file. The network uses `threads` cores for each frame."""
        with open_model(Path(path)) as model:
            return cls(model, threads)

    def recognize(self, frame: Image, top: int = 5, threshold: float = THRESHOLD) -> Result:
        """The answer for a BGR `uint8` array, with up to `top` candidates and `top` neighbours."""
        if top < 1:
            raise ValueError(f"top must be 1 or more, not {top}")
        embedding, memberships = self._routing(features=self._features(_checked(frame))[None])
        photos, cosines = self._index.search(embedding[0], memberships[0], max(top, SHORTLIST))
        labels = self._label_of[photos].tolist()
        neighbors = [
            Neighbor(self._paths[photo].decode(), self._name(label), round(min(max(cosine, 0.0), 1.0), 4))
            for photo, label, cosine in zip(photos[:top].tolist(), labels, cosines.tolist(), strict=False)
        ]
        candidates = self._candidates(embedding, labels[:SHORTLIST], top)
        if candidates:
            label, score = candidates[0].label, candidates[0].score
        else:
            label, score = None, 0.0 if self.labels else self._score(float(cosines[0]))
        cluster = int(memberships.argmax())
        if score < threshold:
            return Result(None, score, cluster, candidates, neighbors, [])
        details = dict(self._details.get(label, ())) if label else {}
        return Result(label, score, cluster, candidates, neighbors, [Thing(label, score, WHOLE_FRAME)], details)

    def _candidates(self, embedding: Vectors, nearby: list[int], top: int) -> list[Candidate]:
        shortlist = list(range(len(self.labels))) if len(self.labels) <= SHORTLIST else sorted({*nearby} - {NO_LABEL})
        if self._head is None or not shortlist:
            return []
        evidence = self._head(embedding=embedding, shortlist=np.array(shortlist, np.int64))[0][0].tolist()
        ranked = sorted(zip(evidence, shortlist, strict=True), reverse=True)[:top]
        return [Candidate(self.labels[label], self._score(value)) for value, label in ranked]

    def _score(self, evidence: float) -> float:
        return round(self._scale.score(evidence), 4)

    def _name(self, label: int) -> str | None:
        return None if label == NO_LABEL else self.labels[label]


def _checked(frame: Image) -> Image:
    if not isinstance(frame, np.ndarray):
        raise PictureError(f"a frame must be a numpy array, not {type(frame).__name__}")
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or not frame.size:
        raise PictureError(f"a frame must be BGR uint8 of height x width x 3, not {frame.dtype} of {frame.shape}")
    return frame
