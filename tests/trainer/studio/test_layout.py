import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from trainer.studio.layout import arrange


@pytest.mark.parametrize("sizes", [[1], [5], [1, 1], [3, 1, 40], list(range(1, 40))])
@pytest.mark.parametrize("spread", [0, 1])
def test_no_photo_hides_another_and_each_lies_on_its_island(sizes, spread):
    cluster_of = np.repeat(np.arange(len(sizes)), sizes)
    places, centers, radii = arrange(spread * np.random.default_rng(0).normal(size=(sum(sizes), 8)), cluster_of)
    assert (pdist(places, "chebyshev") > 0.999).all()
    assert (np.linalg.norm(places - centers[cluster_of], axis=1) < radii[cluster_of]).all()
    assert (cdist(centers, centers) + 1000 * np.eye(len(sizes)) > radii[:, None] + radii).all()


def test_similar_clusters_lie_near_each_other():
    rng, family = np.random.default_rng(0), np.arange(30) % 3
    _, centers, _ = arrange(rng.normal(size=(3, 16))[family] + rng.normal(0, 0.1, (30, 16)), np.arange(30))
    nearest = cdist(centers, centers).argsort(axis=1)[:, 1]
    assert (family[nearest] == family).mean() > 0.8
