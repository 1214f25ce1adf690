"""Remembering one thing's last crops, to pool them, and its second look, which costs dozens of first looks."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from edge_agent.recognition.memory import Memory
from edge_agent.runtime import Vectors
from edge_agent.video.change import look_alike
from edge_agent.video.thresholds import POOLED, RECHECK, SECOND_LOOK_BACKOFF, SECOND_LOOK_LIFE


class _Crop(NamedTuple):
    features: Vectors
    signature: Vectors
    taken_at: float


class _Look(NamedTuple):
    features: Vectors
    signature: Vectors
    taken_at: float
    life: float


class ThingMemory(Memory):
    """Keeps a thing's last few features, and the larger network's for each label that it has been suspected of.

    A thing that is just coming into view gets a second look again soon, and then ever more rarely, up to `longest`
    seconds. Call `turn_to` before each crop.
    """

    def __init__(self, longest: float) -> None:
        self._longest = longest
        self._looks: dict[int, _Look] = {}
        self._crops: deque[_Crop] = deque(maxlen=POOLED)
        self._time, self._signature, self._settled, self._moving = 0.0, np.zeros(0, np.float32), False, False

    def turn_to(self, time: float, signature: Vectors, *, settled: bool, moving: bool = False) -> "ThingMemory":
        """Get ready for a crop with this time and signature. A `settled` thing has its name, and needs no new look."""
        self._time, self._signature, self._settled, self._moving = time, signature, settled, moving
        return self

    def earlier(self, features: Vectors) -> Sequence[Vectors]:
        if self._crops and self._crops[-1].taken_at == self._time:  # another crop of the same frame
            return ()
        earlier = [crop.features for crop in self._crops if self._is_same_thing(crop.signature)]
        self._crops.append(_Crop(features, self._signature, self._time))
        return earlier

    def forget_crops(self) -> None:
        """Have the next crop judged by itself."""
        self._crops.clear()

    def second_look(self, suspect: int, encode: Callable[[], Vectors]) -> Vectors:
        look = self._looks.get(suspect)
        if not look or self._has_expired(look):
            life = min(look.life * SECOND_LOOK_BACKOFF, self._longest) if look else SECOND_LOOK_LIFE
            look = self._looks[suspect] = _Look(encode(), self._signature, self._time, life)
        return look.features

    def _has_expired(self, look: _Look) -> bool:
        life = self._longest if self._settled else look.life
        return self._time - look.taken_at >= (life if self._is_same_thing(look.signature) else min(life, RECHECK))

    def _is_same_thing(self, signature: Vectors) -> bool:
        """A moving thing is known by its path. Any other that has changed may be a look-alike in its place."""
        return self._moving or look_alike(self._signature, signature)
