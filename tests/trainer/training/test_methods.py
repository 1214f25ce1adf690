import shutil

import pytest

from edge_agent import Recognizer
from tests.support.fixtures import Sights
from trainer.training import Settings, train


@pytest.fixture(scope="module")
def small_gallery(gallery, tmp_path_factory):
    folder = tmp_path_factory.mktemp("heads") / "gallery"
    for label in Sights.labels:
        shutil.copytree(gallery / label, folder / label)
    return folder


def answers(model, sights):
    recognizer = Recognizer.load(model)
    return [recognizer.recognize(frame).label for frame in (*sights.values(), sights.nothing)]


def test_a_falcn_head_names_things_and_says_that_it_cannot_grow(falcn, small_gallery, sights, tmp_path):
    train(small_gallery, model := tmp_path / "m.falcn", Settings(encoders=["classic"], head="falcn", keypoints="never"))
    assert answers(model, sights) == [*sights, None]
    before = model.read_bytes()
    status, _, error = falcn("forget", model, "cat")
    assert (status, model.read_bytes()) == (1, before)
    assert "--head falcn" in error


def test_a_tuned_network_with_a_growing_kernel_names_things_and_can_change(falcn, small_gallery, sights, tmp_path):
    settings = Settings(encoders=["classic"], kernel="multiquadric", cuckoo=True, keypoints="never")
    train(small_gallery, model := tmp_path / "m.falcn", settings)
    assert answers(model, sights) == ["cat", "coffee", None]
    assert falcn("forget", model, "cat")[0] == 0
    assert answers(model, sights) == [None, "coffee", None]
    assert falcn("enroll", model, "cat", small_gallery / "cat")[0] == 0
    assert answers(model, sights) == ["cat", "coffee", None]
