"""Retrieval by one embedding of the whole picture. Every model starts with it."""

from collections.abc import Iterator

import numpy as np

from edge_agent.encoders import Encoder, Features
from edge_agent.index import Index, IndexTable, cosine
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
        voters = range(1, len(encoders) if manifest.vote else 1)
        heads = ["head", *(f"head-{number}" for number in voters)] if catalog.labels else []
        self._heads = [Graph(graph_bytes(model, name)) for name in heads]
        self._projections = [Graph(graph_bytes(model, f"projection-{number}")) for number in voters]
        table = model.table("index", IndexTable)
        self._check_fit(table)
        self._index = Index(table)

    def embed(self, picture: Image) -> Vectors:
        return np.asarray(self._routing(features=next(self._each_member(picture))[None])[0][0])

    def retrieve(self, query: Query, so_far: Result) -> Result:
        catalog, top = self._catalog, query.top
        features = self._each_member(query.picture)
        embedding, memberships = self._routing(features=next(features)[None])
        photos, distances = self._index.search(embedding[0], memberships[0], max(top, SHORTLIST))
        cosines = list(map(cosine, distances[:top].tolist()))
        neighbors = list(map(catalog.neighbor, photos[:top].tolist(), cosines))
        candidates = self._candidates(embedding, features, catalog.label_numbers[photos[:SHORTLIST]].tolist(), query)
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
        try:
            features = self._each_member(np.zeros((32, 32, 3), np.uint8))
            embedding, memberships = self._routing(features=next(features)[None])
            if labels:
                list(self._ballots(embedding, features, [labels - 1]))
        except Exception as error:  # the runtimes' errors share no base class
            raise ValueError(f"its graphs do not fit together: {error}") from error
        sizes = (embedding.size, memberships.size, len(self._catalog.label_numbers))
        if sizes != (table.dimensions, table.clusters, table.photos):
            raise ValueError("its index does not fit its other parts")

    def _each_member(self, picture: Image) -> Iterator[Vectors]:
        return self._features.each(picture) if self._projections else iter([self._features(picture)])

    def _candidates(
        self, embedding: Vectors, others: Iterator[Vectors], nearby: list[int], query: Query
    ) -> list[Candidate]:
        labels = self._catalog.labels
        shortlist = list(range(len(labels))) if len(labels) <= SHORTLIST else sorted({*nearby} - {NO_LABEL})
        if not shortlist:
            return []
        evidence = tally(self._ballots(embedding, others, shortlist), len(self._heads)).tolist()
        ranked = sorted(zip(evidence, shortlist, strict=True), reverse=True)[: query.top]
        return [Candidate(labels[label], self._score(query.gain * value)) for value, label in ranked]

    def _ballots(self, embedding: Vectors, others: Iterator[Vectors], shortlist: list[int]) -> Iterator[Vectors]:
        """Each member's evidence for these labels. Its encoder runs only when its turn comes."""
        numbers = np.array(shortlist, np.int64)
        yield self._heads[0](embedding=embedding, shortlist=numbers)[0][0]
        for project, head, features in zip(self._projections, self._heads[1:], others, strict=True):
            yield head(embedding=project(features=features[None])[0], shortlist=numbers)[0][0]

    def _score(self, evidence: float) -> float:
        return round(self._scale.score(evidence), 4)
