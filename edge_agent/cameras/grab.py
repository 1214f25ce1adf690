"""One frame from a camera, for the commands that check and aim it."""

import time
from contextlib import closing

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.base import CameraError, Subscriber, describe_error
from edge_agent.cameras.feed import upright
from edge_agent.cameras.sources import make_source
from edge_agent.pictures.frames import Frame

_WARM_UP_SECONDS = 1.0
"""A camera's first frames are too dark or too bright, until it has found its exposure."""


def grab_frame(camera: CameraSettings, link: Subscriber | None) -> Frame:
    """A frame as the agent would get it. A failure is raised, not retried."""
    source = make_source(camera, link, None)
    deadline, latest = time.monotonic() + 2 * camera.timeout, None
    try:
        with closing(source.open(camera)) as frames:
            for frame in frames:
                if frame and not latest:
                    deadline = time.monotonic() + (_WARM_UP_SECONDS if source.live else 0)
                latest = frame or latest
                if time.monotonic() >= deadline:
                    break
    except (CameraError, OSError) as error:
        raise CameraError(f"camera `{camera.name}`: {describe_error(error)}") from None
    if not latest:
        raise CameraError(f"camera `{camera.name}`: no readable picture came: send or add one meanwhile")
    return upright(latest, camera)
