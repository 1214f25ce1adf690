import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from trainer.clustering.spectral import group

RNG = np.random.default_rng(0)


def blobs(sizes):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    return RNG.standard_normal((len(sizes), 64))[truth] + 0.4 * RNG.standard_normal((len(truth), 64)), truth


def test_groups_of_any_size_are_found_and_numbered_from_the_largest():
    features, truth = blobs([3, 30, 1, 12, 25, 2, 6])
    labels, memberships = group(features, np.zeros(64))
    assert adjusted_rand_score(truth, labels) == 1
    assert np.bincount(labels).tolist() == [30, 25, 12, 6, 3, 2, 1]
    assert 0 < memberships.min() <= memberships.max() <= 1


def test_a_thing_that_turns_stays_one_group_though_its_ends_are_unlike():
    angles = np.linspace(0, np.pi / 2, 16)[:, None]
    arcs = [np.cos(angles) * front + np.sin(angles) * side for front, side in RNG.standard_normal((6, 2, 64))]
    assert adjusted_rand_score(np.arange(96) // 16, group(np.concatenate(arcs)).labels) == 1


def test_many_copies_of_a_photo_stay_with_its_likes():
    features, truth = blobs([8, 8, 8])
    labels = group(np.concatenate([features, np.repeat(features[:1], 40, axis=0)])).labels
    assert adjusted_rand_score([*truth, *[0] * 40], labels) == 1


@pytest.mark.parametrize("sizes", [[], [1], [2], [3], [1, 1], [2, 1], [2, 2]])
def test_a_handful_is_judged_against_pictures_in_general(sizes):
    features, truth = blobs(np.array(sizes, int))
    assert group(features, np.zeros(64)).labels.tolist() == truth.tolist()


@pytest.mark.parametrize("anchor", [None, np.ones(5), np.zeros(5)])
def test_identical_photos_are_one_group(anchor):
    assert group(np.ones((4, 5)), anchor).labels.tolist() == [0] * 4


def test_photos_with_one_fault_form_no_group_of_their_own():
    features, truth = blobs([8] * 6)
    blur = 4 * RNG.standard_normal(64)
    features[::2] += blur
    faults = np.vstack([RNG.random((8, 1)) * blur, 0.2 * RNG.standard_normal((56, 64))])
    assert adjusted_rand_score(truth, group(features).labels) < 0.5
    assert adjusted_rand_score(truth, group(features, faults=faults).labels) > 0.95
