import cv2
import numpy as np
import pytest

from edge_agent.pictures.files import read_picture
from tests.support.things import with_toy
from trainer.segmenting.objects import find_man_made_objects
from trainer.segmenting.preprocessing import draw, stages_of

RNG = np.random.default_rng(0)


def meadow():
    """Sky over grass, and where a red ball covers them."""
    ground = np.where(np.arange(200)[:, None, None] < 90, (230, 190, 150), (40, 130, 60))
    empty = (ground + RNG.normal(0, 5, (200, 260, 3))).astype(np.uint8)
    picture = with_toy(empty, "ball", (130, 100), 140)
    return picture, (picture != empty).any(axis=-1)


def test_a_large_object_is_told_from_a_background_of_two_kinds():
    picture, ball = meadow()
    assert (find_man_made_objects(picture) == ball).mean() > 0.98


def test_the_stages_mend_a_dark_and_speckled_picture():
    picture = meadow()[0]
    frame, hot = picture // 4, RNG.random((200, 260)) < 0.05
    frame[hot] = 255
    stages = {stage.title: stage for stage in stages_of(frame)}
    marked = (stages["Noisy pixels"].picture == (0, 0, 255)).all(axis=-1)
    assert (marked != hot).sum() < 0.01 * hot.sum()
    assert cv2.absdiff(stages["Brightness compensated"].picture, picture).mean() < 12


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (700, 1)])
def test_any_shape_can_be_drawn(shape):
    assert np.std(draw(stages_of(RNG.integers(256, size=(*shape, 3), dtype=np.uint8)))) > 0


def test_it_replaces_its_own_drawing_and_never_a_photo(falcn, tmp_path):
    cv2.imwrite(str(photo := tmp_path / "photo.png"), meadow()[0])
    for _ in range(2):
        status, out, _ = falcn("inspect", photo, "-o", tmp_path / "stages.png")
        assert status == 0
    assert "Otsu foreground" in out
    assert read_picture(tmp_path / "stages.png").shape[1] > 1000
    original = photo.read_bytes()
    assert "left as it is" in falcn("inspect", photo, "-o", photo)[2]
    assert photo.read_bytes() == original
    assert "gone.jpg" in falcn("inspect", tmp_path / "gone.jpg", "-o", tmp_path / "stages.png")[2]
