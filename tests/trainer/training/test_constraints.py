import numpy as np
from scipy import sparse

from trainer.training.constraints import apply_judgements

UNLABELED = np.full(5, -1)
POSITIVES = np.array([[0, 2, 4], [1, 4, 2], [2, 0, 3], [3, 2, 4], [4, 0, 1]])


def searches(*columns):
    return sparse.csr_array(np.array(columns).T)


def test_relevant_photos_join_and_irrelevant_ones_leave():
    positives = apply_judgements(POSITIVES, searches([1, 1, -1, -1, 0]), UNLABELED)
    assert positives.tolist() == [[1, 0, 4], [0, 1, 4], [2, 3, 2], [3, 2, 4], [4, 0, 1]]


def test_searches_that_disagree_are_outvoted():
    positives = apply_judgements(POSITIVES, searches([1, 0, 0, 1, 0], [1, 0, 0, -1, 0], [-1, 0, 0, 1, 0]), UNLABELED)
    assert positives.tolist() == POSITIVES.tolist()


def test_photos_of_different_labels_stay_apart():
    positives = apply_judgements(POSITIVES, searches([1, 1, 0, 1, 0]), np.array([0, 1, 0, -1, 0]))
    assert (positives[0].tolist(), sorted(positives[3, :2])) == ([3, 0, 2], [0, 1])
