"""Retrieval by one embedding of the whole picture. Every model starts with it."""

import numpy as np

from edge_agent.encoders import Encoder, Features
from edge_agent.index import Index, IndexTable
from edge_agent.modelfile.archive import ModelFile
from edge_agent.modelfile.tables import NO_LABEL
from edge_agent.results import WHOLE_FRAME, Candidate, Result
from edge_agent.retrieval import Query
from edge_agent.retrieval.catalog import Catalog
from edge_agent.runtime import Graph, Vectors

SHORTLIST = 24
"""The RBF network scores only the labels of this many nearest photos, unless the model has no more labels than this."""


class ByEmbedding:
    def __init__(self, model: ModelFile, catalog: Catalog, threads: int) -> None:
        manifest = model.manifest
        self._catalog, self._scale = catalog, manifest.scale
        encoders = [Encoder(e.name, e.size, model.read(e.part) if e.part else None) for e in manifest.encoders]
        self._features = Features(encoders, threads)
        self._routing = Graph(model.read("routing"))
        self._head = Graph(model.read("head")) if catalog.labels else None
        self._index = Index(model.table("index", IndexTable))

    def retrieve(self, query: Query, so_far: Result) -> Result:
        catalog, top = self._catalog, query.top
        embedding, memberships = self._routing(features=self._features(query.picture)[None])
        photos, cosines = self._index.search(embedding[0], memberships[0], max(top, SHORTLIST))
        neighbors = list(map(catalog.neighbor, photos[:top].tolist(), cosines.tolist()))
        candidates = self._candidates(embedding, catalog.label_numbers[photos[:SHORTLIST]].tolist(), query)
        if candidates:
            label, score = candidates[0].label, candidates[0].score
        else:
            label, score = None, 0.0 if catalog.labels else self._score(float(cosines[0]))
        cluster = int(memberships.argmax())
        if score < query.threshold:
            return Result(None, score, cluster, candidates, neighbors, [])
        thing = catalog.thing(label, score, WHOLE_FRAME)
        return Result(label, score, cluster, candidates, neighbors, [thing], thing.details)

    def _candidates(self, embedding: Vectors, nearby: list[int], query: Query) -> list[Candidate]:
        labels = self._catalog.labels
        shortlist = list(range(len(labels))) if len(labels) <= SHORTLIST else sorted({*nearby} - {NO_LABEL})
        if self._head is None or not shortlist:
            return []
        evidence = self._head(embedding=embedding, shortlist=np.array(shortlist, np.int64))[0][0].tolist()
        ranked = sorted(zip(evidence, shortlist, strict=True), reverse=True)[: query.top]
        return [Candidate(labels[label], self._score(query.gain * value)) for value, label in ranked]

    def _score(self, evidence: float) -> float:
        return round(self._scale.score(evidence), 4)
