import numpy as np

from trainer.arrays import nearest
from trainer.estimators.projection import InvariantProjection


def test_it_ignores_what_differs_between_copies():
    rng = np.random.default_rng(0)
    photos, noise = rng.standard_normal((50, 40)), 4 * rng.standard_normal((3, 40))
    groups = np.repeat(np.arange(50), 10)
    copies, queries = (photos[groups] + rng.standard_normal((500, 3)) @ noise for _ in range(2))
    projection = InvariantProjection(16, shrinkage=0.01).fit(copies, np.arange(50), groups, np.ones(50))
    assert (nearest(queries, photos, 1)[:, 0] == groups).mean() < 0.6
    assert (nearest(projection.transform(queries), projection.transform(photos), 1)[:, 0] == groups).mean() > 0.99


def test_positives_draw_together_without_labels():
    rng = np.random.default_rng(0)
    kinds, photos = np.arange(200) // 10, np.arange(200)
    X = 3 * rng.standard_normal((20, 30))[kinds] + 3 * rng.standard_normal((200, 12)) @ rng.standard_normal((12, 30))
    copies, positives = np.repeat(X, 2, axis=0) + rng.standard_normal((400, 30)), 10 * kinds[:, None] + np.arange(10)

    def purity(positives):
        found = (
            InvariantProjection(16, 0.001).fit(copies, photos, photos.repeat(2), np.ones(200), positives).transform(X)
        )
        return (kinds[nearest(found, found, 10)] == kinds[:, None]).mean()

    assert purity(None) < 0.6 < 0.9 < purity(positives)
