import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from trainer.training.duplicates import find_near_duplicates
from trainer.training.validation import plan_folds


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=6), min_size=1, max_size=14), st.integers(0, 3))
def test_folds_never_split_a_burst_and_ask_everything_once(bursts_by_label, unlabeled):
    sizes = [size for bursts in bursts_by_label for size in bursts] + [1] * unlabeled
    label_of_burst = [label for label, bursts in enumerate(bursts_by_label) for _ in bursts] + [-1] * unlabeled
    labels, shots = np.repeat(label_of_burst, sizes), np.repeat(np.arange(len(sizes)), sizes)
    folds = list(plan_folds(labels, shots, np.arange(40) // 2, np.random.default_rng(0)))
    for known, held_out, strangers in folds:
        fitted = ~known & ~held_out
        assert not set(shots[known]) & set(shots[fitted])
        assert set(labels[known]) <= set(labels[fitted]) - {-1}
        assert not set(labels[held_out]) & set(labels[~held_out])
        assert labels[fitted].max() >= 0
        assert 0 < strangers.sum() < 20
    can_spare = np.array([*(len(bursts) > 1 for bursts in bursts_by_label), False])[labels]
    assert np.array_equal(sum(fold.known for fold in folds), can_spare)
    assert np.array_equal(sum(fold.held_out for fold in folds), (labels >= 0) & (labels.max() > 0))


def test_photos_nearer_than_a_camera_move_are_one_shot():
    places = np.array([0, 0.01, 0.8, 5, 5.01])
    features = (places[:, None] + [0, 1, -1, 1])[..., None]
    found = find_near_duplicates(features, np.array([0, 0, 0, 0, 1]), np.tile(np.arange(5), (5, 1)))
    assert found.shots.tolist() == [0, 0, 0, 1, 2]
    assert found.copies.tolist() == [0, 0, 1, 2, 2]
