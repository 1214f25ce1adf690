"""Cameras behind an HTTP address: an MJPEG stream, a snapshot to fetch again and again, or a video stream."""

import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from urllib.error import HTTPError, URLError
from urllib.parse import quote

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.base import DEFAULT_FPS, CameraError, Frames, FrameSampler
from edge_agent.cameras.capture import stream_frames
from edge_agent.cameras.mjpeg import LARGEST_PICTURE_BYTES, jpeg_frames
from edge_agent.errors import PictureError
from edge_agent.pictures.files import decode_picture
from edge_agent.pictures.frames import Frame
from edge_agent.urls import Url

_SNAPSHOT_FPS = 2.0


def http_frames(text: str, camera: CameraSettings) -> Frames:
    """The frames at a URL: an MJPEG stream, a picture that is fetched again and again, or any other stream."""
    url = Url.parse(text)
    with _fetch(url, camera.timeout) as response:
        kind = response.headers.get_content_type()
        if kind.startswith("multipart/"):
            yield from jpeg_frames(iter(lambda: response.read1(2**16), b""), camera.fps or DEFAULT_FPS)
            raise CameraError("it has closed the stream")
        is_picture = kind.startswith("image/") or response.peek(3).startswith(b"\xff\xd8\xff")
    if kind == "text/html" and not is_picture:
        raise CameraError("that address is a web page: give the address of the picture or stream in it")
    yield from _snapshots(url, camera) if is_picture else stream_frames(text, camera)


def _snapshots(url: Url, camera: CameraSettings) -> Frames:
    pace = FrameSampler(camera.fps or _SNAPSHOT_FPS)
    while True:
        if not pace.wants(time.monotonic()):
            time.sleep(0.02)
            yield None
            continue
        with _fetch(url, camera.timeout) as response:
            data = response.read(LARGEST_PICTURE_BYTES + 1)
        if len(data) > LARGEST_PICTURE_BYTES:
            raise CameraError(f"its picture is over {LARGEST_PICTURE_BYTES >> 20} MiB")
        try:
            yield Frame(decode_picture(data, side=None), time.monotonic())
        except PictureError as error:
            raise CameraError(f"its answer cannot be used: {error}") from error


@contextmanager
def _fetch(url: Url, timeout: float) -> Iterator[HTTPResponse]:
    opener = urllib.request.OpenerDirector()  # not the stock one, which would hand the URL to a proxy
    for handler in (
        urllib.request.HTTPHandler(),
        urllib.request.HTTPSHandler(),
        urllib.request.HTTPRedirectHandler(),
        urllib.request.HTTPErrorProcessor(),
        urllib.request.HTTPDefaultErrorHandler(),
        urllib.request.UnknownHandler(),
    ):
        opener.add_handler(handler)
    if url.username:
        passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        passwords.add_password(None, str(url), url.username, url.password or "")
        opener.add_handler(urllib.request.HTTPDigestAuthHandler(passwords))
        opener.add_handler(urllib.request.HTTPBasicAuthHandler(passwords))
    # The libraries' own messages can quote the URL.
    try:
        with opener.open(str(url) + quote(url.target, safe="%/?&=:;,+$!*'()[]"), timeout=timeout) as response:
            yield response
    except HTTPError as error:
        error.close()
        advice = "the user and the password" if error.code in (401, 403) else "the path"
        raise CameraError(f"it answers with HTTP {error.code}: check {advice}") from None
    except OSError as error:
        cause = error.reason if isinstance(error, URLError) else error
        raise CameraError(f"cannot reach it: {getattr(cause, 'strerror', None) or 'no answer'}") from None
    except (HTTPException, ValueError):
        raise CameraError("its answer is broken off, or is not HTTP") from None
