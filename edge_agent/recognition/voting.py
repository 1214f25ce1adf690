"""Hard voting among an ensemble's members. Training calibrates the open-set threshold on this same vote."""

from collections import Counter
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import tee

import numpy as np
from numpy.typing import NDArray

from edge_agent.encoders import Execution, read_graph
from edge_agent.modelfile.archive import ModelFile
from edge_agent.pictures import Image
from edge_agent.recognition.catalog import Catalog
from edge_agent.recognition.embedding import EmbeddingRetriever, Scorer, checking_graphs, mean_of
from edge_agent.runtime import Vectors, load_graph


class VotingRetriever(EmbeddingRetriever):
    """Scores labels by a majority vote of the encoders, each with a projection and a head of its own.

    The index is searched with the first one's embedding.
    """

    def __init__(self, model: ModelFile, catalog: Catalog, execution: Execution) -> None:
        self._others = [
            (load_graph(read_graph(model, f"projection-{number}")), load_graph(read_graph(model, f"head-{number}")))
            for number in range(1, len(model.manifest.encoders))
        ]
        super().__init__(model, catalog, execution)
        self._check_others()

    def encode(self, *pictures: Image) -> tuple[Vectors, Scorer]:
        [features] = tee(map(mean_of, zip(*map(self.extractor.each, pictures), strict=True)), 1)

        def ballots(embedding: Vectors, shortlist: NDArray[np.int64]) -> Iterator[Vectors]:
            yield self._evidence(embedding, shortlist)
            yield from self._other_evidence(copy(features), shortlist)  # it may be asked again

        return next(features), lambda *asked: majority_vote(ballots(*asked), 1 + len(self._others))

    def _other_evidence(self, features: Iterable[Vectors], shortlist: NDArray[np.int64]) -> Iterator[Vectors]:
        """A member's encoder runs only when its turn comes."""
        for (project, head), own in zip(self._others, features, strict=True):
            with self._timer("Scoring labels"):
                evidence = head(embedding=project(features=own[None])[0], shortlist=shortlist)[0][0]
            yield evidence

    def _check_others(self) -> None:
        """An early majority spares the last members, so their graphs must be tried by themselves."""
        _, *features = self.extractor.each(np.zeros((32, 32, 3), np.uint8))
        with checking_graphs():
            list(self._other_evidence(features, np.array([len(self._catalog.labels) - 1], np.int64)))


def majority_vote(ballots: Iterable[Vectors], members: int) -> Vectors:
    """Combine the members' ballots into each label's mean evidence, capped so that the elected label leads.

    A ballot is one member's evidence for each label, and a vote for the highest. No more are drawn once a label has
    the majority. Among labels with equal votes, the higher mean wins.
    """
    drawn, votes = [], Counter[int]()
    for ballot in ballots:
        drawn.append(ballot)
        votes[int(ballot.argmax())] += 1
        if 2 * max(votes.values()) > members:
            break
    if len(drawn) == 1:
        return drawn[0]
    mean: Vectors = np.mean(drawn, axis=0)
    winner = max(votes, key=lambda label: (votes[label], mean[label]))
    # With a plain -inf, numpy 1 takes a step of float64, which rounding undoes.
    just_below: np.float32 = np.nextafter(mean[winner], np.float32(-np.inf))
    capped: Vectors = mean.clip(max=just_below)
    capped[winner] = mean[winner]
    return capped
