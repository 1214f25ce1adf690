"""Timing several ways of doing one job, so that each meets the same state of the machine."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

T = TypeVar("T")


@threadpool_limits.wrap(limits=1)
def race(ways: Mapping[str, Callable[[T], object]], jobs: Sequence[T], rounds: int = 5) -> dict[str, float]:
    """Each way's mean seconds of CPU for a job, on one thread, in its best round. The ways take turns."""
    spent = {name: [] for name in ways}
    for _ in range(rounds):
        for name, way in ways.items():
            start = time.process_time()
            for job in jobs:
                way(job)
            spent[name].append(time.process_time() - start)
    return {name: float(np.min(seconds)) / len(jobs) for name, seconds in spent.items()}
