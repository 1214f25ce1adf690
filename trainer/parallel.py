"""Work on every core. Threads are enough, because OpenCV and the runtimes release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")


def parallel_map(work: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """Apply `work` to the items on every core, and yield the results in order.

    Only a few items are ahead at a time, so memory stays flat and Ctrl-C is quick.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with ThreadPoolExecutor(cores) as pool:
        running: deque[Future[B]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 4 * cores:
                yield running.popleft().result()
        for future in running:
            yield future.result()
