from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from edge_agent import PictureError, Recognizer
from trainer.encoding import faults
from trainer.gallery import samples


@pytest.fixture(scope="module")
def recognizer(model):
    return Recognizer.load(str(model))


@pytest.mark.parametrize("label", samples.TAUGHT)
@pytest.mark.parametrize("fault", [faults.read_noise, faults.impulses, faults.darkness, faults.compression])
def test_a_noisy_view_is_named(recognizer, label, fault):
    frame = fault(samples.photograph(label)[15:-25, 30:-10].copy(), 0.6, np.random.default_rng(0))
    result = recognizer.recognize(frame)
    assert result.label == result.neighbors[0].label == result.objects[0].label == label
    assert result.neighbors[0].image.startswith(f"{label}/")


@pytest.mark.parametrize("thing", samples.UNTAUGHT)
def test_a_stranger_is_unknown_but_has_candidates(recognizer, thing):
    result = recognizer.recognize(samples.photograph(thing))
    assert (result.label, result.objects) == (None, [])
    assert result.score == result.candidates[0].score < 0.5


def test_lists_are_ranked_distinct_and_in_range(recognizer):
    result = recognizer.recognize(samples.photograph("cat"), top=100)
    assert len({neighbor.image for neighbor in result.neighbors}) == len(result.neighbors) == 20
    for values in ([c.score for c in result.candidates], [n.similarity for n in result.neighbors]):
        assert values == sorted(values, reverse=True)
        assert 0 <= values[-1] < values[0] <= 1


def test_it_remembers_nothing_and_threads_can_share_it(recognizer):
    frames = [samples.photograph(label) for label in samples.TAUGHT] * 8
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(recognizer.recognize, frames)) == [recognizer.recognize(frame) for frame in frames]


@pytest.mark.parametrize(
    "frame", [None, np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8), "cat.jpg"]
)
def test_what_is_no_frame_is_refused(recognizer, frame):
    with pytest.raises(PictureError, match="a frame must be"):
        recognizer.recognize(frame)


def test_a_live_view_gets_the_same_answer_as_a_photo(recognizer):
    cat = samples.photograph("cat")
    other = cv2.resize(samples.photograph("handwriting"), cat.shape[1::-1])
    fading = [cv2.addWeighted(cat, 1 - share, other, share, 0) for share in np.linspace(0, 1, 11)]
    assert list(map(recognizer.recognize_view, fading)) == list(map(recognizer.recognize, fading))
