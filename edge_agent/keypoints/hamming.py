"""Nearest neighbours by Hamming distance, on the calling thread alone."""

from collections.abc import Iterator
from contextlib import contextmanager

import faiss
import numpy as np
from numpy.typing import NDArray


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit FAISS to one thread within the block. On such small jobs its threads spin for longer than they work."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)  # a setting of this thread only
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


def nearest(
    descriptors: NDArray[np.uint8], among: NDArray[np.uint8], count: int = 1
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Find each descriptor's `count` nearest in `among`. Gives distances and indices, each as descriptors x `count`."""
    with one_thread():
        distances, numbers = faiss.knn_hamming(descriptors, among, count)
    return distances, numbers
