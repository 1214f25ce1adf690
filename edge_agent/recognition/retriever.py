"""The ways of retrieving. A model has one or more, and each improves on the answer of those before it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from edge_agent.pictures import Image
from edge_agent.results import Result

EMPTY_RESULT = Result(None, 0.0, 0, [], [], [])


class Query(NamedTuple):
    """A picture, how many candidates and neighbours to list, and the score from which a thing counts."""

    picture: Image
    top: int
    threshold: float
    gain: float = 1.0
    """Makes up for the evidence that an embedding is known to lose in this kind of picture."""


class Retriever(Protocol):
    """Stateless and thread-safe. All retrievers' scores are on one scale, with 0.5 as the model's threshold."""

    def retrieve(self, query: Query, previous: Result) -> Result: ...


def run_retrievers(retrievers: Sequence[Retriever], query: Query) -> Result:
    result = EMPTY_RESULT
    for retriever in retrievers:
        result = retriever.retrieve(query, result)
    return result
