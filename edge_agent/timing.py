"""Timing the stages of recognition, for `falcn-agent bench`."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeAlias

Timer: TypeAlias = Callable[[str], AbstractContextManager[object]]
"""Takes the name of a stage, and gives a context for the code of that stage to run in."""

no_timer: Timer = nullcontext


class Stopwatch:
    """A `Timer` for one thread. `seconds` adds up each stage's time, in the order in which the stages first ran."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[stage] = self.seconds.get(stage, 0.0) + time.perf_counter() - start
