import signal
import socket
import threading
import time
from contextlib import contextmanager
from itertools import islice

import cv2
import numpy as np
import pytest

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.base import Source
from edge_agent.cameras.feed import CameraFeed
from edge_agent.cameras.sources import make_source
from edge_agent.pictures.frames import Frame
from tests.support.cameras import WebCamera, rtsp_publisher, write_clip
from tests.support.servers import MediaMtx
from tests.support.waiting import free_port, wait_until


def grey(level, width=64, height=48):
    return np.full((height, width, 3), level, np.uint8)


@contextmanager
def watching(source, **settings):
    """A feed, and a function that reads it until a condition on it and its latest frame holds."""
    camera, stop = CameraSettings(source, **settings), threading.Event()
    feed = CameraFeed(camera, make_source(camera, None, None), stop)
    frames = feed.frames()

    def read_until(condition):
        return wait_until(lambda: condition(frame := next(frames)) and (frame or True), explain=lambda: feed.error)

    try:
        yield feed, read_until
    finally:
        stop.set()


def shows(level):
    return lambda frame: frame and abs(frame.image.mean() - level) < 10


@pytest.mark.parametrize("path", ["/stream", "/snapshot"])
def test_a_web_camera_is_recovered_from_every_fault(path):
    port = free_port()
    with watching(f"http://127.0.0.1:{port}{path}", timeout=0.5, frozen_after=0.3, fps=20) as (feed, read_until):
        read_until(lambda _: feed.health == "down")
        with WebCamera(grey(100), port=port) as camera:
            read_until(shows(100))
            camera.stalled = True
            read_until(lambda _: feed.health == "down")
            camera.stalled, camera.sigma = False, 0
            read_until(lambda _: feed.health == "frozen")
            camera.picture, camera.sigma = grey(200, 128, 96), 8
            read_until(shows(200))
            read_until(lambda _: (feed.health, feed.size) == ("ok", (128, 96)))
        read_until(lambda _: feed.health == "down")


def test_a_camera_that_is_slow_to_start_is_given_longer():
    with WebCamera(grey(50)) as camera:
        camera.start_seconds = 0.4
        with watching(f"{camera.url}/stream", timeout=0.3) as (_, read_until):
            read_until(shows(50))


def test_a_slow_reader_gets_the_newest_frame():
    with WebCamera(grey(50)) as camera, watching(f"{camera.url}/stream") as (feed, read_until):
        read_until(shows(50))
        for width in (80, 96, 112):  # frames pile up unread
            camera.picture = grey(200, width)
            wait_until(lambda width=width: feed.size == (width, 48))
        assert read_until(bool).image.shape[1] >= 96


def test_frames_are_rotated_and_then_flipped(tmp_path):
    picture = grey(0)
    picture[:8, :8] = 255
    cv2.imwrite(str(tmp_path / "corner.png"), picture)
    with watching(str(tmp_path), rotate=90, flip="vertical") as (_, read_until):
        image = read_until(bool).image
    assert image.shape == (64, 48, 3)
    assert image[-1, -1, 0] == 255


def test_an_rtsp_camera_is_recovered_from_every_fault(tmp_path, capfd, caplog):
    for level in (60, 180):
        cv2.imwrite(str(tmp_path / f"{level}.png"), grey(level))
    server = MediaMtx(tmp_path)
    with watching(server.url, timeout=2) as (feed, read_until):
        read_until(lambda _: feed.health == "down")  # missing at start
        with server:
            with rtsp_publisher(server, tmp_path / "60.png") as ffmpeg:
                read_until(shows(60))
                ffmpeg.send_signal(signal.SIGSTOP)  # hangs, with its connection open
                read_until(lambda _: feed.health == "down")
            with rtsp_publisher(server, tmp_path / "180.png", size=(160, 120)):
                read_until(shows(180))
                assert (feed.health, feed.size) == ("ok", (160, 120))
                server.kill()  # unplugged
                read_until(lambda _: feed.health == "down")
    assert "s3cret" not in "".join(capfd.readouterr()) + caplog.text


def test_a_camera_that_never_answers_does_not_hold_up_another(tmp_path):
    clip = write_clip(tmp_path / "clip.avi", [(grey(90), 0.2)])
    with socket.create_server(("127.0.0.1", 0)) as mute:
        with watching(f"rtsp://127.0.0.1:{mute.getsockname()[1]}/live", timeout=120) as (slow, read_slow):
            read_slow(lambda _: True)
            with mute.accept()[0], watching(str(clip)) as (_, read_until):
                read_until(shows(90))
                assert slow.health == "starting"
        mute.close()
        slow.reader.join()


def test_a_live_camera_is_opened_again_for_another_frame_rate():
    def frames(camera):
        while True:
            time.sleep(0.01)
            yield Frame(np.full((4, 6, 3), camera.fps, np.uint8), time.monotonic())

    feed = CameraFeed(CameraSettings(0, fps=20), Source(frames, live=True), stop := threading.Event())
    taken = filter(None, feed.frames())
    assert next(taken).image.shape == (4, 6, 3)
    feed.camera = CameraSettings(0, fps=100, rotate=90)
    assert next(filter(shows(100), islice(taken, 100))).image.shape == (6, 4, 3)
    stop.set()
