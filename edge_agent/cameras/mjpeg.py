"""Frames from a stream of JPEGs, as HTTP cameras and the ribbon cameras' programs send them."""

import time
from collections.abc import Iterable, Iterator

from edge_agent.cameras.base import CameraError, Frames, FrameSampler
from edge_agent.errors import PictureError
from edge_agent.pictures.files import decode_picture
from edge_agent.pictures.frames import Frame
from edge_agent.pictures.jpeg import END, START, scan_offset

LARGEST_PICTURE_BYTES = 32 * 2**20


def jpeg_frames(chunks: Iterable[bytes], fps: float) -> Frames:
    """Only the pictures that the frame rate calls for are decoded. A damaged one is skipped."""
    pace = FrameSampler(fps)
    for jpeg in split_jpegs(chunks):
        now = time.monotonic()
        try:
            yield Frame(decode_picture(jpeg, side=None), now) if pace.wants(now) else None
        except PictureError:
            yield None


def split_jpegs(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Each JPEG as soon as its last byte is in. What lies between them, such as MIME headers, is passed over."""
    buffer, searched, unused = bytearray(), 0, 0
    for chunk in chunks:
        buffer += chunk
        # Headers are stepped over, since a thumbnail there has its own end.
        while (start := buffer.find(START)) >= 0 and (scan := scan_offset(buffer, start)):
            end = buffer.find(END, max(scan, searched))
            if end < 0:
                searched = len(buffer) - 1
                break
            yield bytes(buffer[start : end + 2])
            del buffer[: end + 2]
            searched = unused = 0
        if start < 0:
            del buffer[:-2]
        if (unused := unused + len(chunk)) > LARGEST_PICTURE_BYTES:
            raise CameraError(f"it has sent {LARGEST_PICTURE_BYTES >> 20} MiB without a whole JPEG")
