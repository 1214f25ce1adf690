import numpy as np
import pytest

from edge_agent.encoders import classic

STRIPES = np.tile(np.repeat(np.array([0, 255], np.uint8), 8), (96, 6))


def test_one_color_fills_one_of_the_54_bins():
    green = np.full((96, 96, 3), (0, 255, 0), np.uint8)
    whole = classic.describe(green)["colors"][:54].reshape(6, 3, 3)
    assert np.argwhere(whole).tolist() == [[2, 2, 2]]


def test_edges_fall_at_their_angle():
    assert classic.edges(STRIPES)[0] == pytest.approx(1)
    assert classic.edges(STRIPES.T.copy())[4] == pytest.approx(1)


def test_a_flat_picture_has_no_entropy_and_finite_features():
    flat = np.zeros((96, 96, 3), np.uint8)
    assert classic.texture(flat[..., 0]) == pytest.approx([0] * 4 + [0.5] * 4, abs=1e-6)
    assert np.isfinite(classic.encode(flat)).all()


def test_random_convolutions_tell_patterns_apart_whatever_the_light():
    levels = np.zeros((48, 48, 3), np.float32)
    levels[..., 0] = 50 * np.sin(np.arange(48))
    upright = classic.patterns(levels)
    assert upright @ classic.patterns(levels / 2 + np.float32([30, 0, 0])) == pytest.approx(1, abs=1e-3)
    assert upright @ classic.patterns(levels.transpose(1, 0, 2)) < 0.7


def test_the_random_filters_never_change():
    """Every model file that uses this encoder depends on them."""
    assert classic._random_filters()[[0, 26], [0, 23]] == pytest.approx([0.1817, -0.0187], abs=1e-4)
