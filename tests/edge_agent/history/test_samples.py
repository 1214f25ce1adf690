import numpy as np
import pytest

from edge_agent import Recognizer
from edge_agent.camera_settings import CameraSettings
from edge_agent.history.samples import SampleBuffer
from edge_agent.pictures.files import decode_picture
from edge_agent.pictures.frames import Frame
from tests.support.cameras import noisy

CAMERA = CameraSettings(0)


@pytest.fixture(scope="module")
def recognizer(model):
    return Recognizer.load(model)


def novelty(seed):
    return np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8).repeat(20, 0).repeat(20, 1)


def show(album, pictures, recognizer):
    for second, picture in enumerate(pictures):
        album.observe(CAMERA, Frame(picture, second), recognizer)


def emptied(album):
    pictures = []
    while picture := album.first():
        pictures.append(picture)
        album.discard(picture.name)
    return pictures


def test_nothing_is_written_unless_asked_for(tmp_path, recognizer):
    show(SampleBuffer(tmp_path, 0), map(novelty, range(3)), recognizer)
    assert not list(tmp_path.iterdir())


def test_an_unknown_sight_is_kept_once_and_a_sure_one_never(tmp_path, recognizer, sights):
    rng = np.random.default_rng(0)
    scene = [sights.nothing] * 4 + [sights["cat"], novelty(1), novelty(1), sights.nothing]
    show(album := SampleBuffer(tmp_path, 10), [noisy(picture, rng) for picture in scene], recognizer)
    assert [picture.kind for picture in emptied(album)] == ["unknown", "unknown"]


def test_the_newest_are_kept_over_a_restart_and_a_busy_scene_spares_the_disk(tmp_path, recognizer):
    show(SampleBuffer(tmp_path, 100), map(novelty, range(50)), recognizer)
    files = sorted(tmp_path.glob("album/*"))
    assert len(files) == 30
    files[-2].write_bytes(b"damaged")
    pictures = emptied(SampleBuffer(tmp_path, 3))
    assert [picture.name for picture in pictures] == [files[-3].stem, files[-1].stem]
    assert not list(tmp_path.glob("album/*"))


def test_fresh_frames_are_cut_to_the_zones_and_never_stale(tmp_path, sights):
    album, camera = (
        SampleBuffer(tmp_path, 0),
        CameraSettings(0, zones={"left": (0, 0, 0.25, 1), "rest": (0.25, 0, 1, 1)}),
    )
    album.observe(camera, Frame(sights["cat"], 0), None)
    album.shoot()
    assert [(p.zone, decode_picture(p.jpeg).shape[1]) for p in emptied(album)] == [("left", 40), ("rest", 120)]
    album.lose_sight(camera)
    album.shoot()
    assert album.first() is None
