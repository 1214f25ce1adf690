"""Retrieval by one embedding of the whole picture. Every model starts with it."""

from collections.abc import Iterator

import numpy as np

from edge_agent.encoders import Encoder, Features
from edge_agent.index import Index, IndexTable
from edge_agent.modelfile.archive import ModelFile
from edge_agent.modelfile.tables import NO_LABEL
from edge_agent.pictures import Image
from edge_agent.results import WHOLE_FRAME, Candidate, Result
from edge_agent.retrieval import Query
from edge_agent.retrieval.catalog import Catalog
from edge_agent.retrieval.voting import tally
from edge_agent.runtime import Graph, Vectors, graph_bytes

SHORTLIST = 24
"""The RBF network scores only the labels of this many nearest photos, unless the model has no more labels than this."""


class ByEmbedding:
    def __init__(self, model: ModelFile, catalog: Catalog, threads: int) -> None:
        manifest = model.manifest
        self._catalog, self._scale = catalog, manifest.scale
        encoders = [Encoder(e.name, e.size, graph_bytes(model, e.part) if e.part else None) for e in manifest.encoders]
        self._features = Features(encoders, threads)
        self._routing = Graph(graph_bytes(model, "routing"))
        self._head = Graph(graph_bytes(model, "head")) if catalog.labels else None
        self._voters = [
            (Graph(graph_bytes(model, f"projection-{number}")), Graph(graph_bytes(model, f"head-{number}")))
            for number in range(1, len(encoders) if manifest.vote else 1)
        ]
        self._index = Index(model.table("index", IndexTable))

    def embed(self, picture: Image) -> Vectors:
        return np.asarray(self._routing(features=next(self._each_member(picture))[None])[0][0])

    def retrieve(self, query: Query, so_far: Result) -> Result:
        catalog, top = self._catalog, query.top
        features = self._each_member(query.picture)
        embedding, memberships = self._routing(features=next(features)[None])
        photos, cosines = self._index.search(embedding[0], memberships[0], max(top, SHORTLIST))
        neighbors = list(map(catalog.neighbor, photos[:top].tolist(), cosines.tolist()))
        candidates = self._candidates(embedding, features, catalog.label_numbers[photos[:SHORTLIST]].tolist(), query)
        if candidates:
            label, score = candidates[0].label, candidates[0].score
        else:
            label, score = None, 0.0 if catalog.labels else self._score(float(cosines[0]))
        cluster = int(memberships.argmax())
        if score < query.threshold:
            return Result(None, score, cluster, candidates, neighbors, [])
        thing = catalog.thing(label, score, WHOLE_FRAME)
        return Result(label, score, cluster, candidates, neighbors, [thing], thing.details)

    def _each_member(self, picture: Image) -> Iterator[Vectors]:
        return self._features.each(picture) if self._voters else iter([self._features(picture)])

    def _candidates(
        self, embedding: Vectors, others: Iterator[Vectors], nearby: list[int], query: Query
    ) -> list[Candidate]:
        labels = self._catalog.labels
        shortlist = list(range(len(labels))) if len(labels) <= SHORTLIST else sorted({*nearby} - {NO_LABEL})
        if self._head is None or not shortlist:
            return []
        first, numbers = self._head, np.array(shortlist, np.int64)

        def ballots() -> Iterator[Vectors]:
            yield first(embedding=embedding, shortlist=numbers)[0][0]
            for (project, head), features in zip(self._voters, others, strict=True):
                yield head(embedding=project(features=features[None])[0], shortlist=numbers)[0][0]

        evidence = tally(ballots(), 1 + len(self._voters)).tolist()
        ranked = sorted(zip(evidence, shortlist, strict=True), reverse=True)[: query.top]
        return [Candidate(labels[label], self._score(query.gain * value)) for value, label in ranked]

    def _score(self, evidence: float) -> float:
        return round(self._scale.score(evidence), 4)
