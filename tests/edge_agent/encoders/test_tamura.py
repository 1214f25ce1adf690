import cv2
import numpy as np
import pytest
from scipy import stats

from edge_agent.encoders import tamura

Y, X = np.mgrid[:128, :128]
GRAIN = np.random.default_rng(0).integers(256, size=X.shape, dtype=np.uint8)


def described(gray):
    return dict(zip(tamura.FEATURES, tamura.describe(gray), strict=True))


def stripes(degrees, period=12):
    along = X * np.cos(np.radians(degrees)) + Y * np.sin(np.radians(degrees))
    return (128 + 100 * np.sin(2 * np.pi * along / period)).astype(np.uint8)


def test_coarseness_grows_with_the_grain():
    grains = [GRAIN[Y // side, X // side] for side in (1, 4, 8, 16)]
    assert (np.diff([described(gray)["coarseness"] for gray in grains]) > 0.05).all()


def test_contrast_is_the_deviation_over_the_fourth_root_of_kurtosis():
    gray = (GRAIN / 255) ** 3 * 255 // 1
    expected = gray.std() / stats.kurtosis(gray, axis=None, fisher=False) ** 0.25
    assert described(gray.astype(np.uint8))["contrast"] == pytest.approx(2 * expected / 255)


@pytest.mark.parametrize("degrees", [0, 30, 45, 90, 120, 178])
def test_stripes_at_any_angle_are_directional_and_line_like(degrees):
    features = described(stripes(degrees))
    assert min(features["directionality"], features["line-likeness"]) > 0.9


def test_grain_is_neither_directional_nor_line_like():
    features = described(GRAIN)
    assert max(features["directionality"], abs(features["line-likeness"])) < 0.1


def test_rings_are_line_like_without_a_direction_and_a_grid_has_two():
    rings = described((128 + 100 * np.sin(np.hypot(X - 64, Y - 64) / 2)).astype(np.uint8))
    assert rings["line-likeness"] > 0.9
    assert rings["directionality"] < 0.2
    assert described(np.where((X // 16 + Y // 16) % 2, 200, 50).astype(np.uint8))["directionality"] > 0.8


def test_a_texture_that_changes_across_the_picture_is_irregular():
    assert described(stripes(0))["regularity"] > 0.98
    assert described(np.where(X < 64, stripes(0), GRAIN))["regularity"] < 0.8


def test_roughness_is_coarseness_and_contrast():
    features = described(GRAIN)
    assert features["roughness"] == pytest.approx(features["coarseness"] + features["contrast"])


@pytest.mark.parametrize("size", [32, 33, 128, 255])
def test_any_picture_gives_finite_features(size):
    for gray in (np.zeros_like(GRAIN), np.full_like(GRAIN, 255), GRAIN):
        features = tamura.encode(cv2.cvtColor(cv2.resize(gray, (size, size)), cv2.COLOR_GRAY2BGR))
        assert (features.shape, features.dtype) == ((18,), np.float32)
        assert (np.abs(features) <= 2).all()
