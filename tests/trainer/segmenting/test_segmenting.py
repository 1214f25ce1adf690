import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.segmenting import NOISES, agreement, drawn, pixel_errors
from edge_agent.errors import FalcnError, PictureError
from trainer.segmenting import METHODS, segment
from trainer.segmenting.methods import flicm, gustafson_kessel
from trainer.segmenting.pixels import colors

ROBUST = ["markov", "mahalanobis", "salience"]


def drawing(count, colours=((40, 60, 200), (90, 150, 110), (200, 130, 70), (120, 120, 120))):
    truth = np.zeros((96, 128), np.uint8)
    for region in range(1, count):
        cv2.circle(truth, (40 * region - 16, 16 + 16 * region), 21 - region, region, -1)
    return np.array(colours, np.uint8)[truth], truth


@pytest.mark.parametrize("noise", ["Gaussian 30", "impulse 10%", "Gaussian 30 + impulse 10%"])
@pytest.mark.parametrize("method", ROBUST)
def test_noise_causes_under_half_of_the_plain_method_s_errors(method, noise):
    picture, truth = drawing(4)
    noisy = NOISES[noise](picture, np.random.default_rng(0))
    plain, robust = (pixel_errors(segment(noisy, name, 4).regions, truth) for name in ("fcm", method))
    assert robust < min(plain / 2, 2)


@pytest.mark.parametrize("method", ROBUST)
def test_colour_noise_does_not_hide_regions_that_differ_in_lightness(method):
    picture, truth = drawing(3, [[level] * 3 for level in (90, 130, 170)])
    noisy = NOISES["Gaussian 30"](picture, np.random.default_rng(0))
    assert pixel_errors(segment(noisy, method, 3).regions, truth) < 3


@pytest.mark.parametrize("noise", ["clean", "Gaussian 30"])
@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_the_number_of_regions_is_found_and_the_largest_comes_first(count, noise):
    picture, truth = drawing(count)
    regions = segment(NOISES[noise](picture, np.random.default_rng(0))).regions
    assert regions.max() + 1 == count
    assert np.mean(regions == truth) > 0.99


def test_the_edges_between_regions_do_not_take_the_place_of_two_close_colours():
    rng = np.random.default_rng(0)
    picture, truth = [drawn(rng) for _ in range(9)][-1]  # two of its five colours are blues
    assert pixel_errors(segment(picture, "markov", 5).regions, truth) < 0.1


def test_a_picture_too_large_to_work_on_keeps_its_size():
    picture, truth = (cv2.resize(array, (1280, 960), interpolation=cv2.INTER_NEAREST) for array in drawing(2))
    assert np.mean(segment(picture, "fcm").regions == truth) > 0.999
    assert segment(np.zeros((1, 600_000, 3), np.uint8), "fcm").regions.shape == (1, 600_000)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    arrays(np.uint8, st.tuples(st.integers(1, 12), st.integers(1, 12), st.just(3))),
    st.sampled_from(list(METHODS)),
    st.none() | st.integers(1, 32),
)
def test_any_picture_gets_regions_numbered_without_gaps(picture, method, count):
    regions = segment(picture, method, count).regions
    assert regions.shape == picture.shape[:2]
    assert np.bincount(regions.ravel()).all()
    assert regions.max() < (count or 8)


@pytest.fixture
def start():
    rng = np.random.default_rng(0)
    codes, shares = rng.integers(256, size=(3, 5, 6), dtype=np.uint8), rng.dirichlet([1, 1], (5, 6)).transpose(2, 0, 1)
    offsets = [colors(codes).transpose(1, 2, 0) - np.average(colors(codes), (1, 2), weights=u**2) for u in shares]
    return codes, np.ascontiguousarray(shares, np.float32), np.array(offsets)


def test_a_step_of_flicm_is_its_published_formula(start):
    codes, shares, offsets = start
    costs = (offsets**2).sum(axis=-1)
    neighbors = [(2 + dy, 3 + dx, np.hypot(dy, dx)) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]
    cost = costs[:, 2, 3] + sum((1 - shares[:, y, x]) ** 2 * costs[:, y, x] / (1 + d) for y, x, d in neighbors)
    assert next(flicm(codes, shares))[:, 2, 3] == pytest.approx(1 / cost / (1 / cost).sum(), rel=1e-3)


def test_a_step_of_gustafson_kessel_is_its_published_formula_with_a_ridge(start):
    codes, shares, offsets = start
    costs = []
    for offset, share in zip(offsets.reshape(2, -1, 3), shares.reshape(2, -1), strict=True):
        covariance = np.cov(offset.T, aweights=share**2, bias=True)
        covariance += np.eye(3) * (0.1 * covariance.trace() / 3 + 4)
        costs.append(np.cbrt(np.linalg.det(covariance)) * (offset @ np.linalg.inv(covariance) * offset).sum(axis=1))
    expected = 1 / np.array(costs) / (1 / np.array(costs)).sum(axis=0)
    assert next(gustafson_kessel(codes, shares)).reshape(2, -1) == pytest.approx(expected, rel=1e-3)


def test_the_benchmark_s_measures_are_the_usual_ones():
    truth = drawn(np.random.default_rng(0))[1]
    assert agreement(truth.max() - truth, [truth]) == pytest.approx([1, 0], abs=1e-9)
    halves, stripes = np.array([[0, 0, 1, 1]], np.uint8), np.array([[0, 1, 0, 1]], np.uint8)
    assert (*agreement(halves, [stripes]), pixel_errors(halves, stripes)) == pytest.approx((1 / 3, 2, 50))


@pytest.mark.parametrize(("method", "count", "cause"), [("best", 2, "choose from markov"), ("fcm", 33, "1 to 32")])
def test_a_bad_choice_is_named(method, count, cause):
    with pytest.raises(FalcnError, match=cause):
        segment(drawing(1)[0], method, count)


@pytest.mark.parametrize("picture", [None, np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), "u1")])
def test_what_is_no_bgr_picture_is_refused(picture):
    with pytest.raises(PictureError, match="BGR uint8"):
        segment(picture)
