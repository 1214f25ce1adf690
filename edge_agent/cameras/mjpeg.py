"""Frames from a stream of JPEGs, as HTTP cameras and the ribbon cameras' programs send them."""

import time
from collections.abc import Iterable, Iterator

from edge_agent.cameras.frames import CameraError, Frame, Frames, Pace
from edge_agent.errors import PictureError
from edge_agent.pictures.files import decode_picture

LARGEST_PICTURE_BYTES = 32 * 2**20
_START, _END, _SCAN = b"\xff\xd8\xff", b"\xff\xd9", 0xDA


def jpeg_frames(chunks: Iterable[bytes], fps: float) -> Frames:
    """Only the pictures that the frame rate calls for are decoded. A damaged one is skipped."""
    pace = Pace(fps)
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
        while (start := buffer.find(_START)) >= 0 and (scan := _scan_offset(buffer, start)):
            end = buffer.find(_END, max(scan, searched))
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


def _scan_offset(buffer: bytearray, start: int) -> int | None:
    """Where the headers end, once they are all in. They are stepped over, since a thumbnail there has its own end."""
    offset = start + 2
    while offset + 4 <= len(buffer):
        if buffer[offset] != 0xFF or buffer[offset + 1] in (_SCAN, 0xFF):
            return offset
        offset += 2 + int.from_bytes(buffer[offset + 2 : offset + 4], "big")
    return None
