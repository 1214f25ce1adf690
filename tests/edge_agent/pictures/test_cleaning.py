import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent.pictures.cleaning import WHITE, clean, has_impulses, remove_impulses, restore_exposure, shrink
from trainer.encoding import faults
from trainer.gallery.samples import photograph

SIZES = [(128, 128), (320, 240), (640, 480), (1920, 1080)]


def error(a, b):
    return np.sqrt(np.mean((a.astype(float) - b) ** 2))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(1, 700), st.integers(1, 700), st.booleans())
def test_any_shape_becomes_the_square_and_the_frame_is_untouched(height, width, salted):
    rng = np.random.default_rng(0)
    frame = np.full((height, width, 3), 100, np.uint8)
    frame = faults.impulses(frame, 0.8, rng) if salted else frame
    before = frame.copy()
    assert clean(frame, 96).shape == (96, 96, 3)
    assert np.array_equal(frame, before)


@pytest.mark.parametrize("size", SIZES)
def test_impulses_leave_little_trace(size):
    frame = cv2.resize(photograph("cat"), size)
    salted = faults.impulses(frame, 0.8, np.random.default_rng(0))
    assert has_impulses(salted)
    assert not has_impulses(frame)
    assert error(shrink(salted, 144), shrink(frame, 144)) < 5


@pytest.mark.parametrize("size", SIZES[2:])
def test_shrinking_averages_grain_away(size):
    grain = np.random.default_rng(0).normal(128, 20, (size[1], size[0], 3)).astype(np.uint8)
    assert shrink(grain, 144).std() < 8


def test_only_impulses_are_replaced():
    picture = np.random.default_rng(0).integers(90, 160, (20, 20, 3), np.uint8)
    picture[:, 15:] = 255  # a white area is no impulse
    salted = picture.copy()
    salted[3, 4], salted[10, 10, 1] = 255, 0
    cleaned = remove_impulses(salted)
    assert np.array_equal(cleaned != salted, salted != picture)


def test_a_dark_frame_is_lifted_and_a_bright_one_is_left():
    bright = cv2.resize(photograph("astronaut"), (144, 144))
    assert restore_exposure(bright) is bright
    assert np.quantile(restore_exposure(bright // 5), 0.99) == pytest.approx(WHITE, abs=6)
    assert not restore_exposure(np.zeros_like(bright)).any()


def test_a_view_of_an_array_is_cleaned_like_a_copy():
    view = cv2.resize(photograph("cat"), (900, 700))[10:600, ::-1, ::-1]
    assert np.array_equal(clean(view, 144), clean(view.copy(), 144))
