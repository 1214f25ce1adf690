"""The interface of retrievers. A model has one or more, and each refines the result of those before it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from edge_agent.pictures import Image
from edge_agent.recognition.memory import NO_MEMORY, Memory
from edge_agent.results import Result

HOPELESS_SCORE, CONFIDENT_SCORE = 0.03, 0.85
"""Further crops of a thing are tried only between these scores."""
EMPTY_RESULT = Result(None, 0.0, 0, [], [], [])


class Query(NamedTuple):
    """A picture, how many candidates and neighbours to list, and the score from which a thing counts."""

    picture: Image
    top: int
    threshold: float
    memory: Memory = NO_MEMORY
    turned: Sequence[Image] = ()
    """The same thing, turned and cropped otherwise. They are looked at only if the picture leaves doubt."""


class Retriever(Protocol):
    """One stage of recognition, stateless and thread-safe. All score on one scale, with 0.5 as the threshold."""

    def retrieve(self, query: Query, previous: Result) -> Result:
        """Give the result for a query, taking account of the `previous` stage's."""


def run_retrievers(retrievers: Sequence[Retriever], query: Query, result: Result = EMPTY_RESULT) -> Result:
    """Run the retrievers in order, each on the result of the one before, and give the last result."""
    for retriever in retrievers:
        result = retriever.retrieve(query, result)
    return result
