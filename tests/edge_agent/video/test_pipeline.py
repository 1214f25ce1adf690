import numpy as np
import pytest

from edge_agent import Recognizer
from edge_agent.camera_settings import CameraSettings
from edge_agent.pictures.frames import Frame
from edge_agent.pictures.resizing import small_jpeg
from edge_agent.video.pipeline import Pipeline
from tests.support.cameras import noisy


@pytest.fixture(scope="module")
def play(model):
    recognizer = Recognizer.load(model)

    def play(scene, *shots):
        rng, pictures = np.random.default_rng(0), [picture for picture, seconds in shots for _ in range(10 * seconds)]
        frames = (Frame(noisy(picture, rng), number / 10) for number, picture in enumerate(pictures))
        return [item for frame in frames for item in scene.process(frame, recognizer) if item.change.type != "update"]

    return play


def test_a_still_scene_skips_the_network_and_keeps_its_appearance(play, sights):
    scene, label = Pipeline(CameraSettings("")), sights.labels[0]
    changes = play(scene, (sights[label], 30))
    assert [(change.type, change.result.label) for _, change in changes] == [("new", label)]
    assert scene.recognitions < 40


def test_each_zone_has_its_own_appearances_and_box(play, sights):
    first, second = sights.labels
    scene = Pipeline(CameraSettings("", zones={"left": (0, 0, 0.5, 1), "right": (0.5, 0, 1, 1)}))
    both, one = np.hstack([sights[first], sights[second]]), np.hstack([sights.nothing, sights[second]])
    told = [(zone, c.type, c.result.label, c.result.objects[0].box) for zone, c in play(scene, (both, 2), (one, 3))]
    assert sorted(told[:2]) == [("left", "new", first, (0, 0, 0.5, 1)), ("right", "new", second, (0.5, 0, 1, 1))]
    assert told[2:] == [("left", "end", first, (0, 0, 0.5, 1))]


def test_an_unknown_thing_is_reported_on_request(play, sights):
    shots = (sights.nothing, 3), (sights.nothing // 2, 4)
    assert play(Pipeline(CameraSettings("")), *shots) == []
    changes = play(Pipeline(CameraSettings("", unknown=True)), *shots)
    assert [(change.type, change.result.objects) for _, change in changes] == [("new", []), ("end", [])]


def test_a_snapshot_of_pure_noise_still_fits_a_hosted_broker():
    assert len(small_jpeg(np.random.default_rng(0).integers(0, 256, (640, 640, 3), np.uint8))) < 2**17


def test_a_thing_that_fills_the_frame_is_one_appearance_however_its_parts_differ_from_the_background(play, sights):
    for label in sights.labels:
        changes = play(Pipeline(CameraSettings("")), (sights.nothing, 1), (sights[label], 3))
        assert [(change.type, change.result.label) for _, change in changes] == [("new", label)]
