"""Remembering a second look at one thing, which costs as much as dozens of first looks."""

from collections.abc import Callable
from typing import NamedTuple

from edge_agent.recognition.second_look import Recall
from edge_agent.runtime import Vectors
from edge_agent.video.change import look_alike
from edge_agent.video.thresholds import RECHECK, SECOND_LOOK_BACKOFF, SECOND_LOOK_LIFE


class _Look(NamedTuple):
    features: Vectors
    signature: Vectors
    taken_at: float
    life: float


class LookMemory:
    """Keeps the larger network's features of a thing, for each label that it has been suspected of.

    A thing that is just coming into view is looked at again soon, and then ever more rarely, up to `longest` seconds.
    """

    def __init__(self, longest: float) -> None:
        self._longest = longest
        self._looks: dict[int, _Look] = {}

    def at(self, time: float, signature: Vectors, *, settled: bool, moving: bool = False) -> Recall:
        """Give the `Recall` for a picture taken at this time. A `settled` thing has its name, and needs no new look.

        A `moving` thing is known by its path. Any other whose `signature` has changed may be a look-alike in its place.
        """

        def has_expired(look: _Look) -> bool:
            age, may_be_another = time - look.taken_at, not (moving or look_alike(signature, look.signature))
            return age >= (self._longest if settled else look.life) or (may_be_another and age >= RECHECK)

        def recall(suspect: int, encode: Callable[[], Vectors]) -> Vectors:
            look = self._looks.get(suspect)
            if not look or has_expired(look):
                life = min(look.life * SECOND_LOOK_BACKOFF, self._longest) if look else SECOND_LOOK_LIFE
                look = self._looks[suspect] = _Look(encode(), signature, time, life)
            return look.features

        return recall
