"""Comparing binary descriptors, on the calling thread alone."""

from collections.abc import Iterator
from contextlib import contextmanager

import faiss
import numpy as np
from numpy.typing import NDArray


@contextmanager
def one_thread() -> Iterator[None]:
    """FAISS would spread these small jobs over every core, where its threads spin for longer than they work."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)  # a setting of this thread only
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


def nearest(
    descriptors: NDArray[np.uint8], among: NDArray[np.uint8], count: int = 1
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """For each descriptor, a row of the distances to the `count` nearest, and a row of their numbers."""
    with one_thread():
        distances, numbers = faiss.knn_hamming(descriptors, among, count)
    return distances, numbers
