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


def show(buffer, pictures, recognizer):
    for second, picture in enumerate(pictures):
        buffer.observe(CAMERA, Frame(picture, second), recognizer)


def emptied(buffer):
    pictures = []
    while picture := buffer.first():
        pictures.append(picture)
        buffer.discard(picture.name)
    return pictures


def test_nothing_is_written_unless_asked_for(tmp_path, recognizer):
    show(SampleBuffer(tmp_path, 0), map(novelty, range(3)), recognizer)
    assert not list(tmp_path.iterdir())


def test_an_unknown_sight_is_kept_once_and_a_sure_one_never(tmp_path, recognizer, sights):
    rng = np.random.default_rng(0)
    scene = [sights.nothing] * 4 + [sights["cat"], novelty(1), novelty(1), sights.nothing]
    show(buffer := SampleBuffer(tmp_path, 10), [noisy(picture, rng) for picture in scene], recognizer)
    assert [picture.kind for picture in emptied(buffer)] == ["unknown", "unknown"]


def test_the_newest_are_kept_over_a_restart_and_a_busy_scene_spares_the_disk(tmp_path, recognizer):
    show(SampleBuffer(tmp_path, 100), map(novelty, range(50)), recognizer)
    files = sorted(tmp_path.glob("album/*"))
    assert len(files) == 30
    files[-2].write_bytes(b"damaged")
    show(SampleBuffer(tmp_path, 3), [novelty(99)], recognizer)
    pictures = emptied(SampleBuffer(tmp_path, 0))
    assert [picture.name for picture in pictures[:-1]] == [file.stem for file in [*files[1:-2], files[-1]]]
    assert not list(tmp_path.glob("album/*"))


def test_fresh_frames_are_cut_to_the_zones_and_never_stale(tmp_path, sights):
    buffer, camera = (
        SampleBuffer(tmp_path, 0),
        CameraSettings(0, zones={"left": (0, 0, 0.25, 1), "rest": (0.25, 0, 1, 1)}),
    )
    buffer.observe(camera, Frame(sights["cat"], 0), None)
    buffer.capture()
    assert [(p.zone, decode_picture(p.jpeg).shape[1]) for p in emptied(buffer)] == [("left", 40), ("rest", 120)]
    buffer.camera_lost(camera)
    buffer.capture()
    assert buffer.first() is None
