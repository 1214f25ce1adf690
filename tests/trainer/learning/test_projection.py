import numpy as np

from trainer.learning.arrays import nearest
from trainer.learning.projection import InvariantProjection


def test_it_ignores_what_differs_between_copies():
    rng = np.random.default_rng(0)
    photos, noise = rng.standard_normal((50, 40)), 4 * rng.standard_normal((3, 40))
    groups = np.repeat(np.arange(50), 10)
    copies, queries = (photos[groups] + rng.standard_normal((500, 3)) @ noise for _ in range(2))
    projection = InvariantProjection(16, shrinkage=0.01).fit(copies, np.arange(50), groups, np.ones(50))
    assert (nearest(queries, photos, 1)[:, 0] == groups).mean() < 0.6
    assert (nearest(projection.transform(queries), projection.transform(photos), 1)[:, 0] == groups).mean() > 0.99
