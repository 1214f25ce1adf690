"""Retrieval by one embedding of the whole picture. Every model starts with it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from edge_agent.encoders import Execution, FeatureExtractor, read_encoders, read_graph
from edge_agent.index import Index, IndexTable, cosine
from edge_agent.modelfile.archive import ModelFile
from edge_agent.modelfile.tables import NO_LABEL
from edge_agent.pictures import Image
from edge_agent.recognition import prototypes
from edge_agent.recognition.catalog import Catalog
from edge_agent.recognition.decision import Decision, Verdict
from edge_agent.recognition.memory import NO_MEMORY
from edge_agent.recognition.prototypes import PrototypeScorer
from edge_agent.recognition.retriever import CONFIDENT_SCORE, HOPELESS_SCORE, Query
from edge_agent.recognition.second_look import SecondLooker, is_in_doubt
from edge_agent.results import WHOLE_FRAME, Candidate, Result
from edge_agent.runtime import Vectors, load_graph

SHORTLIST = 24
"""The RBF network scores only the labels of this many nearest photos, unless the model has no more labels than this."""
_POOLING_DISCOUNT = 0.25
"""In log odds. A stranger's crops gain from pooling too, and this takes back part of that."""
_WORTH_TURNING = 0.1
"""Turning a crop hardly ever lifts a lower score than this over the threshold."""

Scorer = Callable[[Vectors, NDArray[np.int64]], Vectors]
"""Takes a picture's embedding and a shortlist of label numbers, and gives the evidence for each."""


class EmbeddingRetriever:
    """Encodes a picture, searches the index with its embedding, and scores the labels of the nearest photos."""

    def __init__(self, model: ModelFile, catalog: Catalog, execution: Execution) -> None:
        manifest, self._catalog, self._timer = model.manifest, catalog, execution.timer
        self.extractor = FeatureExtractor(read_encoders(model), execution)
        self._routing = load_graph(read_graph(model, "routing"))
        self._head = load_graph(read_graph(model, "head")) if catalog.labels else None
        self._prototypes = PrototypeScorer(model) if prototypes.PART in manifest.parts else None
        self._decision = Decision(manifest.scale, len(catalog.labels))
        self._second = SecondLooker(model, manifest.second_look, execution) if manifest.second_look else None
        table = model.table("index", IndexTable)
        self._check_fit(table)
        self._index = Index(table)

    def embed(self, picture: Image) -> Vectors:
        """Give the embedding of a BGR picture, as a unit vector."""
        return np.asarray(self._routing(features=self.encode(picture)[0][None])[0][0])

    def retrieve(self, query: Query, previous: Result) -> Result:
        return self.answer(query, *self.encode(query.picture))

    def encode(self, *pictures: Image) -> tuple[Vectors, Scorer]:
        """Give the features that are searched for, and what scores the labels, for the mean of the pictures."""
        return mean_of([*map(self.extractor, pictures)]), self._evidence

    def answer(self, query: Query, features: Vectors, scorer: Scorer) -> Result:
        """Give the result for a query whose picture has been encoded."""
        catalog, top = self._catalog, query.top
        with self._timer("Projection and routing"):
            embedding, memberships = self._routing(features=features[None])
        with self._timer("Search"):
            photos, distances = self._index.search(embedding[0], memberships[0], max(top, SHORTLIST))
        cosines = list(map(cosine, distances[:top].tolist()))
        neighbors = list(map(catalog.neighbor, photos[:top].tolist(), cosines))
        shortlist = self._shortlist(catalog.label_numbers[photos[:SHORTLIST]].tolist())
        candidates = []
        if len(shortlist):
            verdict = self._first_look(features, scorer(embedding, shortlist), shortlist)
            candidates = self._candidates(
                *self._resolve_doubt(verdict, features, scorer, shortlist, query), shortlist, top
            )
        if candidates:
            label, score = candidates[0].label, candidates[0].score
        else:
            label, score = None, 0.0 if catalog.labels else self._decision.score_evidence(cosines[0])
        cluster = int(memberships.argmax())
        if score < query.threshold:
            return Result(None, score, cluster, candidates, neighbors, [])
        thing = catalog.thing(label, score, WHOLE_FRAME)
        return Result(label, score, cluster, candidates, neighbors, [thing], thing.details)

    def _check_fit(self, table: IndexTable) -> None:
        """Run every graph once: parts that do not fit together must fail now, and FAISS checks no lengths."""
        labels = len(self._catalog.labels)
        with checking_graphs():
            features, scorer = self.encode(blank := np.zeros((32, 32, 3), np.uint8))
            embedding, memberships = self._routing(features=features[None])
            if labels:
                last = np.array([labels - 1], np.int64)
                first = self._first_look(features, scorer(embedding, last), last)
                if self._second:
                    self._second(blank, last, first, NO_MEMORY)
        sizes = (embedding.size, memberships.size, len(self._catalog.label_numbers))
        if sizes != (table.dimensions, table.clusters, table.photos):
            raise ValueError("its index does not fit its other parts")

    def _evidence(self, embedding: Vectors, shortlist: NDArray[np.int64]) -> Vectors:
        assert self._head
        with self._timer("Scoring labels"):
            return np.asarray(self._head(embedding=embedding, shortlist=shortlist)[0][0])

    def _shortlist(self, nearby: list[int]) -> NDArray[np.int64]:
        count = len(self._catalog.labels)
        return np.array(range(count) if count <= SHORTLIST else sorted({*nearby} - {NO_LABEL}), np.int64)

    def _first_look(self, features: Vectors, head: Vectors, shortlist: NDArray[np.int64]) -> Verdict:
        with self._timer("Scoring labels"):
            return self._decision.first(
                shortlist, head, self._prototypes(features, shortlist) if self._prototypes else 0.0
            )

    def _resolve_doubt(
        self, verdict: Verdict, features: Vectors, scorer: Scorer, shortlist: NDArray[np.int64], query: Query
    ) -> tuple[Verdict, Decision]:
        """In the mean of several views of a thing, what noise and pose have added to each of them cancels out."""
        score = self._decision.score(float(verdict.margin))
        earlier = query.memory.earlier(features) if score > HOPELESS_SCORE else ()
        turned = query.turned if score > _WORTH_TURNING else ()
        if (earlier or turned) and score < CONFIDENT_SCORE:
            turns = [self.encode(*map(np.ascontiguousarray, turned))[0]] * len(turned) if turned else []
            mean = mean_of([features, *earlier, *turns])
            pooled = self._first_look(mean, scorer(self._routing(features=mean[None])[0], shortlist), shortlist)
            verdict = self._decision.borne_out(verdict, pooled, _POOLING_DISCOUNT if earlier else 0.0)
        if self._second and is_in_doubt(verdict.margin, self._second.doubt):
            return self._second(query.picture, shortlist, verdict, query.memory), self._second.decision
        return verdict, self._decision

    def _candidates(
        self, verdict: Verdict, decision: Decision, shortlist: NDArray[np.int64], top: int
    ) -> list[Candidate]:
        margins, winner = verdict.margins.tolist(), int(verdict.winner)
        ranked = sorted(range(len(margins)), key=lambda place: (place != winner, -margins[place]))[:top]
        return [Candidate(self._catalog.labels[shortlist[place]], decision.score(margins[place])) for place in ranked]


def mean_of(features: Sequence[Vectors]) -> Vectors:
    """Give the mean of some pictures' features. That of one picture costs nothing."""
    return features[0] if len(features) == 1 else np.mean(features, axis=0)


@contextmanager
def checking_graphs() -> Iterator[None]:
    """Wrap the first run of a model's graphs, so that any failure is a `ValueError` that says they do not fit."""
    try:
        yield
    except Exception as error:  # the runtimes' errors share no base class
        raise ValueError(f"its graphs do not fit together: {error}") from error
