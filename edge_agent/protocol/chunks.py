"""Cutting a file at places that its content chooses, so that an edit changes only the chunks around it."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from edge_agent.protocol.commands import Chunk, digest

SMALLEST, LARGEST = 4 << 10, 48 << 10
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def split_into_chunks(file: BinaryIO) -> Iterator[Chunk]:
    """A file's chunks in order, cut by their content, so that an insertion changes few of them."""
    offset, ahead = 0, b""
    while ahead := ahead + file.read(LARGEST - len(ahead)):
        size = _best_cut(ahead) if len(ahead) == LARGEST else len(ahead)
        yield Chunk(offset, size, digest(ahead[:size]))
        offset, ahead = offset + size, ahead[size:]


def read_chunk(file: BinaryIO, chunk: Chunk) -> bytes:
    """The bytes that a file holds at a chunk's place. They are not checked against its digest."""
    file.seek(chunk.offset)
    return file.read(chunk.size)


def _best_cut(data: bytes) -> int:
    """Where the next eight bytes have the highest hash. Windows that overlap much tend to agree on that."""
    words = np.ndarray((len(data) - SMALLEST - 7,), "<u8", data, SMALLEST, (1,))
    return SMALLEST + int((words * _GOLDEN_RATIO).argmax())
