import numpy as np
import pytest

from trainer.encoding.augmentation import augment
from trainer.encoding.faults import FAULTS
from trainer.gallery.samples import photograph


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_does_more_harm_when_stronger_and_leaves_its_input(fault):
    photo = photograph("coffee")
    mild, strong = (np.abs(fault(photo, s, np.random.default_rng(1)).astype(int) - photo).mean() for s in (0.3, 1))
    assert mild < strong
    assert np.array_equal(photo, photograph("coffee"))


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3), (40, 40)])
def test_any_shape_has_views(shape):
    for seed in range(5):
        found = list(augment(np.full((*shape, 3), 90, np.uint8), 20, np.random.default_rng(seed)))
        assert [(view.dtype, view.shape[2]) for view in found] == [(np.uint8, 3)] * 20


def test_fewer_views_are_the_first_of_more():
    few, many = (list(augment(photograph("cat"), count, np.random.default_rng(0))) for count in (6, 20))
    assert all(np.array_equal(a, b) for a, b in zip(few, many, strict=False))
