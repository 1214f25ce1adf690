import numpy as np
import pytest

from edge_agent.encoders import Encoder, FeatureExtractor
from trainer.encoding.scaling import fit_scaling
from trainer.estimators.rbf import RBFNetwork
from trainer.training.classifier import Classifier
from trainer.training.examples import Examples

ENCODERS = [Encoder("tamura", 64), Encoder("classic", 64)]
TAMURA, CLASSIC = FeatureExtractor(ENCODERS).spans


def test_tamura_features_get_one_median_and_one_interquartile_range():
    rng = np.random.default_rng(0)
    features = rng.exponential(rng.uniform(0.02, 1, CLASSIC.stop), (40, 5, CLASSIC.stop))
    scaled = fit_scaling(features, ENCODERS)(features)[..., TAMURA]
    lower, median, upper = np.percentile(scaled, [25, 50, 75], axis=(0, 1))
    assert median == pytest.approx(0, abs=1e-5)
    assert upper - lower == pytest.approx((upper - lower)[0], rel=1e-4)


def test_features_that_never_vary_stay_finite():
    features = np.ones((1, 1, CLASSIC.stop), np.float16)
    assert np.isfinite(fit_scaling(features, ENCODERS)(features + 1)).all()


@pytest.mark.parametrize(("telling", "loud"), [(TAMURA, CLASSIC), (CLASSIC, TAMURA)])
def test_a_loud_encoder_does_not_drown_the_one_that_tells_labels_apart(telling, loud):
    rng, labels = np.random.default_rng(0), np.arange(120) % 6
    features = rng.normal(0, 0.02, (len(labels), 8, CLASSIC.stop)).astype(np.float32)
    features[..., telling] += rng.normal(0, 0.04, (6, 1, CLASSIC.stop))[labels][..., telling]
    features[..., loud] *= 3000
    gallery, strangers, asked = (
        Examples(features[:60], labels[:60]),
        Examples(features[:2] * -1, labels[:2]),
        features[60:],
    )

    def accuracy(scaling):
        classifier = Classifier(gallery, strangers, RBFNetwork(), scaling=scaling)
        return (classifier.evidence(asked[:, :1]).argmax(axis=1) == labels[60:]).mean()

    assert accuracy(None) < 0.6
    assert accuracy(fit_scaling(gallery.features, ENCODERS)) > 0.95
