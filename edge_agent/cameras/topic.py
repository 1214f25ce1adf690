"""The `mqtt:` source: pictures that cameras publish."""

import logging
import threading
from collections import deque
from functools import partial

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.base import POLL_SECONDS, Frames, SkipCounter, Subscriber, TopicMessage
from edge_agent.cameras.mjpeg import LARGEST_PICTURE_BYTES
from edge_agent.cameras.stills import still_frame
from edge_agent.pictures.files import decode_picture

log = logging.getLogger(__name__)

_WAITING_PICTURES, _WAITING_BYTES = 64, 2 * LARGEST_PICTURE_BYTES


class PictureTopic:
    """Pictures that cameras publish, each as the whole payload of a message. If too many wait, the oldest go."""

    def __init__(self, link: Subscriber, pattern: str, skipped: SkipCounter) -> None:
        self._skipped = skipped
        self._waiting: deque[TopicMessage] = deque()
        self._arrival = threading.Condition()
        self._overflowing = False
        link.subscribe(pattern, self._receive)

    def frames(self, camera: CameraSettings) -> Frames:
        while True:
            with self._arrival:
                self._overflowing &= bool(self._waiting)
                self._arrival.wait_for(lambda: self._waiting, POLL_SECONDS)
                message = self._waiting.popleft() if self._waiting else None
            yield (
                still_frame(message.topic, partial(decode_picture, message.payload), self._skipped, camera)
                if message
                else None
            )

    def _receive(self, message: TopicMessage) -> None:
        if message.retained:  # an old picture, which the broker hands out again at every reconnect
            return
        if len(message.payload) > LARGEST_PICTURE_BYTES:
            log.warning("skipping %s: the picture is over %d MiB", message.topic, LARGEST_PICTURE_BYTES >> 20)
            self._skipped.add()
            return
        with self._arrival:
            waiting = self._waiting
            waiting.append(message)
            while len(waiting) > _WAITING_PICTURES or sum(len(one.payload) for one in waiting) > _WAITING_BYTES:
                waiting.popleft()
                self._skipped.add()
                if not self._overflowing:
                    log.warning("pictures on %s come faster than they are recognised: skipping some", message.topic)
                self._overflowing = True
            self._arrival.notify()
