"""Walking a JPEG's headers without decoding it."""

import io
import struct
from collections.abc import Iterator

from PIL.JpegImagePlugin import JpegImageFile

START, END = b"\xff\xd8\xff", b"\xff\xd9"
_START_OF_SCAN = 0xDA
_START_OF_FRAME = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def segments(data: bytes | bytearray, start: int = 0) -> Iterator[tuple[int, int]]:
    """Yield the marker and offset of each header of the JPEG at `start`, up to its first scan or the data's end."""
    offset = start + 2
    while 0 <= (offset := data.find(b"\xff", offset)) <= len(data) - 4:
        if (marker := data[offset + 1]) in (0x00, 0xFF):  # padding
            offset += 1
            continue
        yield marker, offset
        if marker == _START_OF_SCAN:
            return
        offset += 2 + int.from_bytes(data[offset + 2 : offset + 4], "big")


def scan_offset(data: bytes | bytearray, start: int) -> int | None:
    """Give the offset at which the headers of the JPEG at `start` end, or None if they are not all there yet."""
    return next((offset for marker, offset in segments(data, start) if marker == _START_OF_SCAN), None)


def read_header(data: bytes) -> tuple[JpegImageFile, tuple[int, int]]:
    """Read a JPEG's mode and metadata as a Pillow image that cannot be loaded, and its true width and height.

    Pillow refuses a phone's 200 megapixels, by a limit that the whole process shares. So it is shown a single pixel.
    """
    size_at = 5 + next(offset for marker, offset in segments(data) if marker in _START_OF_FRAME)
    height, width = struct.unpack_from(">HH", data, size_at)
    return JpegImageFile(io.BytesIO(data[:size_at] + b"\0\1\0\1" + data[size_at + 4 :])), (width, height)
