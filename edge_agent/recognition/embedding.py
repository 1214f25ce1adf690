"""Retrieval by one embedding of the whole picture. Every model starts with it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from edge_agent.encoders import Execution, FeatureExtractor, read_encoders, read_graph
from edge_agent.index import Index, IndexTable, cosine
from edge_agent.modelfile.archive import ModelFile
from edge_agent.modelfile.tables import NO_LABEL
from edge_agent.pictures import Image
from edge_agent.recognition.catalog import Catalog
from edge_agent.recognition.retriever import Query
from edge_agent.results import WHOLE_FRAME, Candidate, Result
from edge_agent.runtime import Vectors, load_graph

SHORTLIST = 24
"""The RBF network scores only the labels of this many nearest photos, unless the model has no more labels than this."""

Scorer = Callable[[Vectors, NDArray[np.int64]], Vectors]
"""Takes a picture's embedding and a shortlist of label numbers, and gives the evidence for each."""


class EmbeddingRetriever:
    """Encodes a picture, searches the index with its embedding, and scores the labels of the nearest photos."""

    def __init__(self, model: ModelFile, catalog: Catalog, execution: Execution) -> None:
        self._catalog, self._scale, self._timer = catalog, model.manifest.scale, execution.timer
        self.extractor = FeatureExtractor(read_encoders(model), execution)
        self._routing = load_graph(read_graph(model, "routing"))
        self._head = load_graph(read_graph(model, "head")) if catalog.labels else None
        table = model.table("index", IndexTable)
        self._check_fit(table)
        self._index = Index(table)

    def embed(self, picture: Image) -> Vectors:
        """Give the embedding of a BGR picture, as a unit vector."""
        return np.asarray(self._routing(features=self._encode(picture)[0][None])[0][0])

    def retrieve(self, query: Query, previous: Result) -> Result:
        catalog, top = self._catalog, query.top
        features, scorer = self._encode(query.picture)
        with self._timer("Projection and routing"):
            embedding, memberships = self._routing(features=features[None])
        with self._timer("Search"):
            photos, distances = self._index.search(embedding[0], memberships[0], max(top, SHORTLIST))
        cosines = list(map(cosine, distances[:top].tolist()))
        neighbors = list(map(catalog.neighbor, photos[:top].tolist(), cosines))
        candidates = self._candidates(embedding, scorer, catalog.label_numbers[photos[:SHORTLIST]].tolist(), query)
        if candidates:
            label, score = candidates[0].label, candidates[0].score
        else:
            label, score = None, 0.0 if catalog.labels else self._score(cosines[0])
        cluster = int(memberships.argmax())
        if score < query.threshold:
            return Result(None, score, cluster, candidates, neighbors, [])
        thing = catalog.thing(label, score, WHOLE_FRAME)
        return Result(label, score, cluster, candidates, neighbors, [thing], thing.details)

    def _check_fit(self, table: IndexTable) -> None:
        """Run every graph once: parts that do not fit together must fail now, and FAISS checks no lengths."""
        labels = len(self._catalog.labels)
        with checking_graphs():
            features, scorer = self._encode(np.zeros((32, 32, 3), np.uint8))
            embedding, memberships = self._routing(features=features[None])
            if labels:
                scorer(embedding, np.array([labels - 1], np.int64))
        sizes = (embedding.size, memberships.size, len(self._catalog.label_numbers))
        if sizes != (table.dimensions, table.clusters, table.photos):
            raise ValueError("its index does not fit its other parts")

    def _encode(self, picture: Image) -> tuple[Vectors, Scorer]:
        """The features that are routed and searched for, and what scores this picture's labels."""
        return self.extractor(picture), self._evidence

    def _evidence(self, embedding: Vectors, shortlist: NDArray[np.int64]) -> Vectors:
        assert self._head
        with self._timer("Scoring labels"):
            return np.asarray(self._head(embedding=embedding, shortlist=shortlist)[0][0])

    def _candidates(self, embedding: Vectors, scorer: Scorer, nearby: list[int], query: Query) -> list[Candidate]:
        labels = self._catalog.labels
        shortlist = list(range(len(labels))) if len(labels) <= SHORTLIST else sorted({*nearby} - {NO_LABEL})
        if not shortlist:
            return []
        evidence = scorer(embedding, np.array(shortlist, np.int64)).tolist()
        ranked = sorted(zip(evidence, shortlist, strict=True), reverse=True)[: query.top]
        return [Candidate(labels[label], self._score(query.gain * value)) for value, label in ranked]

    def _score(self, evidence: float) -> float:
        return round(self._scale.score(evidence), 4)


@contextmanager
def checking_graphs() -> Iterator[None]:
    """Wrap the first run of a model's graphs, so that any failure is a `ValueError` that says they do not fit."""
    try:
        yield
    except Exception as error:  # the runtimes' errors share no base class
        raise ValueError(f"its graphs do not fit together: {error}") from error
