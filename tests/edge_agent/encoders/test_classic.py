import numpy as np
import pytest

from edge_agent.encoders import classic

STRIPES = np.tile(np.repeat(np.array([0, 255], np.uint8), 8), (96, 6))


def test_one_color_fills_one_of_the_54_bins():
    green = np.full((96, 96, 3), (0, 255, 0), np.uint8)
    whole = classic.colors(green)[:54].reshape(6, 3, 3)
    assert whole[2, 2, 2] == pytest.approx(1)


def test_edges_fall_at_their_angle():
    assert classic.edges(STRIPES)[0] == pytest.approx(1)
    assert classic.edges(STRIPES.T.copy())[4] == pytest.approx(1)


def test_a_flat_picture_has_no_entropy_and_finite_features():
    flat = np.zeros((96, 96, 3), np.uint8)
    assert classic.texture(flat[..., 0]) == pytest.approx([0] * 4 + [0.5] * 4, abs=1e-6)
    assert np.isfinite(classic.encode(flat)).all()
