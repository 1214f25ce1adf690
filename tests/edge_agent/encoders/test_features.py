import numpy as np
import pytest

from edge_agent.encoders import Encoder, Features
from edge_agent.errors import ModelError
from trainer.demo.samples import photograph

ENCODERS = [Encoder("tamura", 64), Encoder("classic", 64), Encoder("tamura", 96)]


def test_spans_find_each_encoders_own_features():
    features, frame = Features(ENCODERS), photograph("cat")
    assert features.spans[-1].stop == len(features(frame))
    for encoder, span in zip(ENCODERS, features.spans, strict=True):
        assert np.array_equal(features(frame)[span], Features([encoder])(frame))


def test_an_encoder_from_a_newer_release_is_refused():
    with pytest.raises(ModelError, match="'gabor'"):
        Features([Encoder("gabor", 64)])
