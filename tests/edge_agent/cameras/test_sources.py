import hashlib
import os
import subprocess
from contextlib import closing
from itertools import islice, pairwise
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.base import CameraError, FrameSampler
from edge_agent.cameras.grab import grab_frame
from edge_agent.cameras.mjpeg import split_jpegs
from edge_agent.cameras.sources import make_source
from edge_agent.mqtt.connection import Message
from edge_agent.mqtt.link import Link
from edge_agent.mqtt.settings import BrokerSettings
from edge_agent.reserve import Reserve
from tests.support.cameras import WebCamera, jpeg, write_clip
from tests.support.waiting import program, wait_until

PICTURE = np.full((48, 64, 3), 120, np.uint8)


def opened(source, link=None, state=None, **settings):
    camera = CameraSettings(str(source), **settings)
    return closing(make_source(camera, link, state).open(camera))


def next_frame(frames):
    return wait_until(lambda: next(frames))


@pytest.mark.parametrize(("fps", "count"), [(None, 20), (5, 10), (100, 20)])
def test_a_video_is_read_by_its_own_clock(tmp_path, fps, count):
    with opened(write_clip(tmp_path / "clip.avi", [(PICTURE, 2)], fps=10), fps=fps) as frames:
        times = [frame.time for frame in frames]
    assert len(times) == pytest.approx(count, abs=1)
    assert times == sorted(times)
    assert times[-1] == pytest.approx(1.9, abs=0.11)


def test_a_camera_at_the_wanted_rate_loses_no_frames_to_jitter():
    pace, jitter = FrameSampler(15), np.random.default_rng(0).uniform(0, 0.02, 300)
    assert all(pace.wants(time) for time in np.arange(300) / 15 + jitter)


def test_a_folder_is_read_in_order_and_a_damaged_picture_is_named(tmp_path, caplog):
    for name, data in {"b.jpg": jpeg(PICTURE), "a.JPG": jpeg(PICTURE), "bad.jpg": b"junk", "notes.txt": b""}.items():
        (tmp_path / name).write_bytes(data)
    with opened(tmp_path) as frames:
        assert [frame.name for frame in frames if frame] == [str(tmp_path / "a.JPG"), str(tmp_path / "b.jpg")]
    assert "bad.jpg" in caplog.text


@pytest.mark.parametrize(("zones", "width"), [({}, 1000), ({"till": (0, 0, 0.1, 0.1)}, 2000)])
def test_a_large_picture_keeps_every_pixel_only_for_zones(tmp_path, zones, width):
    (tmp_path / "a.jpg").write_bytes(jpeg(np.zeros((1000, 2000, 3), np.uint8)))
    with opened(tmp_path, zones=zones) as frames:
        assert next(frames).image.shape[1] == width


def test_a_flood_on_a_topic_costs_the_oldest_pictures_and_bounded_memory(caplog):
    link = SimpleNamespace(subscribe=lambda _, handler: setattr(link, "deliver", handler))
    padded = jpeg(PICTURE) + bytes(20 << 20)
    with opened("mqtt:#", link) as frames:
        for number in range(10):
            link.deliver(Message(str(number), padded, retained=False))
        link.deliver(Message("huge", padded * 2, retained=False))
        assert [frame.name for frame in iter(frames.__next__, None)] == ["7", "8", "9"]
    assert caplog.text.count("faster than") == caplog.text.count("over 32 MiB") == 1


def test_a_watched_folder_gives_each_picture_once_across_restarts(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "1.jpg").write_bytes(jpeg(PICTURE))
    with opened(f"watch:{folder}", state=tmp_path) as frames:
        assert next_frame(frames).name.endswith("1.jpg")
        with (folder / "2.jpg").open("wb", buffering=0) as upload:
            for piece in np.array_split(np.frombuffer(jpeg(PICTURE), np.uint8), 2):
                upload.write(piece)
                assert next(frames) is None
        assert next_frame(frames).name.endswith("2.jpg")
        assert not any(islice(frames, 2))
    (folder / "3.jpg").write_bytes(jpeg(PICTURE))
    with opened(f"watch:{folder}", state=tmp_path) as frames:
        assert next_frame(frames).name.endswith("3.jpg")


def watched(folder, state):
    """The names of the pictures that one run of the agent takes."""
    with opened(f"watch:{folder}", state=state) as frames:
        return [Path(frame.name).name for frame in islice(frames, 5) if frame]


def test_a_folder_that_was_moved_in_meanwhile_is_read_though_its_pictures_are_older(tmp_path):
    for name in ("older/b.jpg", "in/a.jpg"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(jpeg(PICTURE))
    assert watched(tmp_path / "in", tmp_path) == ["a.jpg"]
    (tmp_path / "older").rename(tmp_path / "in/older")
    assert [watched(tmp_path / "in", tmp_path) for _ in range(2)] == [["b.jpg"], []]


def test_new_permissions_announce_nothing_but_a_picture_that_is_put_back_does(tmp_path):
    (picture := tmp_path / "in/a.jpg").parent.mkdir()
    picture.write_bytes(jpeg(PICTURE))
    with opened(f"watch:{picture.parent}", state=tmp_path) as frames:
        next_frame(frames)
        picture.chmod(0o600)
        assert not any(islice(frames, 3))
        away = picture.rename(tmp_path / "a.jpg")
        assert not any(islice(frames, 2))
        away.rename(picture)
        assert [bool(frame) for frame in islice(frames, 4)].count(True) == 1
    picture.chmod(0o640)
    assert watched(picture.parent, tmp_path) == []
    picture.write_bytes(jpeg(PICTURE))
    assert watched(picture.parent, tmp_path) == ["a.jpg"]


def test_a_watched_picture_is_announced_once_on_a_full_disk(tmp_path, disk):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jpg").write_bytes(jpeg(PICTURE))
    Reserve(disk.folder).refill()
    disk.fill()
    assert [watched(tmp_path / "in", disk.folder) for _ in range(2)] == [["a.jpg"], []]


def test_the_bookmark_of_the_first_release_still_counts(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name in ("a.jpg", "b.jpg"):
        (folder / name).write_bytes(jpeg(PICTURE))
    facts, key = (folder / "a.jpg").stat(), hashlib.sha256(f"camera\0{folder}".encode()).hexdigest()[:16]
    bookmark = {"changed_ns": facts.st_ctime_ns, "path": bytes(folder / "a.jpg"), "size": facts.st_size, "version": 1}
    (tmp_path / f"watch-{key}.json").write_bytes(msgspec.json.encode(bookmark))
    assert [watched(folder, tmp_path) for _ in range(2)] == [["b.jpg"], []]


@pytest.mark.parametrize("name", ["clip.avi", "clip.mp4", "clip.mkv", "clip.webm"])
def test_a_video_that_is_cut_short_gives_its_frames_and_then_says_so(tmp_path, name):
    making = [program("ffmpeg"), "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=160x120:d=4", "-g", "10"]
    subprocess.run([*making, "-movflags", "faststart", tmp_path / name], check=True)
    subprocess.run(
        [making[0], "-v", "error", "-ss", "1.3", "-i", tmp_path / name, "-c", "copy", tmp_path / f"trimmed {name}"],
        check=True,
    )
    for whole in (name, f"trimmed {name}"):
        with opened(tmp_path / whole) as frames:
            assert len(list(frames)) > 30
    os.truncate(tmp_path / name, (tmp_path / name).stat().st_size * 2 // 3)
    with opened(tmp_path / name) as frames:
        assert all(islice(frames, 15))
        with pytest.raises(CameraError, match="cut short"):
            list(frames)


def test_pictures_arrive_on_a_topic_but_a_retained_one_is_old(broker, subscriber):
    subscriber.publish("esp/old", jpeg(PICTURE), retain=True)
    link = Link(BrokerSettings(broker.url), availability="ready")
    with opened("mqtt:esp/+", link) as frames, link.connected():
        wait_until(lambda: subscriber.payloads("ready"))
        subscriber.publish("esp/junk", b"junk")
        subscriber.publish("esp/door", jpeg(PICTURE))
        assert next_frame(frames).name == "esp/door"


@pytest.mark.parametrize("digest", [False, True])
def test_a_web_camera_takes_a_password(digest):
    with (
        WebCamera(PICTURE, login=b"admin:p@ss", digest=digest) as camera,
        opened(camera.url.replace("//", "//admin:p%40ss@") + "/stream") as frames,
    ):
        assert next_frame(frames).image.shape == PICTURE.shape
        with pytest.raises(CameraError, match="check the user and the password"):
            grab_frame(CameraSettings(f"{camera.url}/stream"), None)


@pytest.mark.parametrize(
    ("user", "path", "cause"),
    [
        ("admin:wrong", "/stream", "HTTP 401"),
        ("admin:hunter2", "/x y?pwd=hunter2", "HTTP 404"),
        ("admin:hunter2", "/", "page"),
    ],
)
def test_a_web_cameras_failure_is_explained_without_its_password(user, path, cause):
    with WebCamera(PICTURE, login=b"admin:hunter2") as camera, pytest.raises(CameraError, match=cause) as failure:
        grab_frame(CameraSettings(camera.url.replace("//", f"//{user}@") + path), None)
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("missing.mp4", "missing.mp4: no such file"),
        (__file__, "not a video"),
        ("admin:hunter2@cam/live", "a URL starts like"),
        ("csi:front", "csi:0"),
        ("mqtt:a/#/b", "a topic"),
        ("mqtt:esp", "need a broker"),
        ("watch:/no/such/folder", "No such file"),
        ("/dev/v4l/by-id/no-such-camera", "no such camera"),
    ],
)
def test_a_source_that_cannot_be_read_is_explained(source, cause):
    with pytest.raises(CameraError, match=cause) as failure:
        grab_frame(CameraSettings(source), None)
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(("name", "expected"), [("rpicam-vid", "--camera 1"), ("gst-launch-1.0", "sensor-id=1")])
def test_a_ribbon_camera_is_read_through_the_boards_program(tmp_path, monkeypatch, name, expected):
    (tmp_path / "frame.jpg").write_bytes(jpeg(PICTURE))
    (tmp_path / name).write_text(f'#!/bin/sh\necho chatter\n/bin/cat {tmp_path}/frame.jpg\necho "$@" >&2\n')
    (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with opened("csi:1") as frames:
        assert next(frames).image.shape == PICTURE.shape
        with pytest.raises(CameraError, match=f"has stopped.*{expected}"):
            next(frames)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 3000)))
def test_jpegs_are_split_wherever_the_stream_is_cut(cuts):
    plain = jpeg(PICTURE)
    with_thumbnail = plain[:2] + b"\xff\xe1" + (len(plain) + 2).to_bytes(2, "big") + plain + plain[2:]
    stream = b"--a\r\n\r\n" + with_thumbnail + b"\r\n--a\r\n\r\n" + plain
    edges = [0, *sorted(cuts), None]
    assert list(split_jpegs(stream[start:end] for start, end in pairwise(edges))) == [with_thumbnail, plain]


def test_an_endless_picture_is_refused():
    with pytest.raises(CameraError, match="without a whole JPEG"):
        list(split_jpegs([jpeg(PICTURE)[:-2], *[bytes(2**20)] * 40]))
