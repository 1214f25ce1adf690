import numpy as np
import pytest

from edge_agent.encoders import Encoder, FeatureExtractor
from edge_agent.errors import ModelError
from trainer.gallery.samples import photograph

ENCODERS = [Encoder("tamura", 64), Encoder("classic", 64), Encoder("tamura", 96)]


def test_spans_find_each_encoders_own_features():
    features, frame = FeatureExtractor(ENCODERS), photograph("cat")
    assert features.spans[-1].stop == len(features(frame))
    for encoder, span in zip(ENCODERS, features.spans, strict=True):
        assert np.array_equal(features(frame)[span], FeatureExtractor([encoder])(frame))


def test_an_encoder_from_a_newer_release_is_refused():
    with pytest.raises(ModelError, match="'gabor'"):
        FeatureExtractor([Encoder("gabor", 64)])
