import json

import cv2
import pytest

from tests.support.agent import AgentProcess
from tests.support.cameras import write_clip
from tests.support.waiting import wait_until

OWN = ("id", "epoch", "time")


@pytest.fixture
def clip(tmp_path, sights):
    shots = (sights.nothing, 1), (sights["cat"], 2), (sights.nothing, 2), (sights["coffee"], 1)
    return write_clip(tmp_path / "night.avi", [(cv2.rotate(picture, cv2.ROTATE_180), s) for picture, s in shots])


def test_it_gives_the_events_that_the_agent_gives(tmp_path, broker, subscriber, model, clip, falcn):
    with AgentProcess(tmp_path, model, broker.url, [{"source": str(clip), "name": "door", "rotate": 180}]) as agent:
        assert agent.process.wait(60) == 0
    wait_until(lambda: subscriber.story() == [("new", "cat"), ("end", "cat"), ("new", "coffee"), ("end", "coffee")])
    replayed = map(json.loads, falcn("replay", model, clip, "--config", agent.config, "--json")[1].splitlines())
    assert [event | dict.fromkeys(OWN) for event in replayed] == [e | dict.fromkeys(OWN) for e in subscriber.events()]


def test_the_drawn_video_keeps_time_and_replaces_only_its_own_kind(tmp_path, model, sights, falcn):
    clip = write_clip(tmp_path / "night.avi", [(sights.nothing, 1), (sights["cat"], 2)])
    for _ in range(2):
        status, output, _ = falcn("replay", model, clip, "-o", drawn := tmp_path / "drawn.mp4")
        assert (status, output.split()[1:5]) == (0, ["s", "replay/camera", "new", "cat"])
    video = cv2.VideoCapture(str(drawn))
    frames = [video.read()[1] for _ in range(int(video.get(cv2.CAP_PROP_FRAME_COUNT)))]
    assert len(frames) / video.get(cv2.CAP_PROP_FPS) == pytest.approx(3, abs=0.1)
    captions = [frame[2:14, 2:20].mean() for frame in (frames[0], frames[-1])]
    assert captions[0] > 120 > 80 > captions[1]
    (own := tmp_path / "holiday.mp4").write_bytes(clip.read_bytes())
    assert "left as it is" in falcn("replay", model, clip, "-o", own)[2]
    assert own.read_bytes() == clip.read_bytes()


def test_what_cannot_be_replayed_is_named(tmp_path, model, clip, falcn):
    (config := tmp_path / "agent.toml").write_text("[[camera]]\nsource=0\n[[camera]]\nsource=1\nname='yard'")
    assert "--camera: camera, yard" in falcn("replay", model, clip, "--config", config)[2]
    assert "not a video" in falcn("replay", model, config, "-o", tmp_path / "drawn.mp4")[2]
    assert "No such file" in falcn("replay", model, tmp_path / "missing.mp4")[2]
    assert not list(tmp_path.glob("*.mp4"))
