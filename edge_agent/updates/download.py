"""A model file on its way in."""

import hashlib
import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from edge_agent.modelfile.manifest import FORMAT
from edge_agent.protocol.chunks import read_chunk, split_into_chunks
from edge_agent.protocol.commands import Chunk, Offer, RefusedError, digest

MAX_MODEL_BYTES = 2 << 30
_SPARE_BYTES = 64 << 20
"""Left free for the outbox."""


class Download:
    """Chunks go straight to their places in one file. What that holds after a break is checked, and kept if right.

    `sources` are files on this device that may have chunks in common with it.
    """

    def __init__(self, offer: Offer, path: Path, sources: Iterable[Path]) -> None:
        if offer.size > MAX_MODEL_BYTES:
            raise RefusedError(f"the model has {offer.size >> 20} MiB, and the limit is {MAX_MODEL_BYTES >> 20}")
        if offer.format > FORMAT:
            raise RefusedError(f"the model has format {offer.format}, and it reads up to {FORMAT}: upgrade its falcn")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        room = shutil.disk_usage(path).free + 512 * path.stat().st_blocks - _SPARE_BYTES
        if offer.size > room:
            raise RefusedError(f"the model has {offer.size >> 20} MiB, and its disk has {max(room, 0) >> 20} to spare")
        with path.open("rb+") as file:
            file.truncate(offer.size)
        self.offer, self.path = offer, path
        self._at_hand: dict[bytes, tuple[Path, Chunk]] = {}
        for source in sources:
            with suppress(OSError), source.open("rb") as other:
                self._at_hand |= {chunk.digest: (source, chunk) for chunk in split_into_chunks(other)}

    def place(self, chunks: list[Chunk]) -> list[int]:
        """Fill in those that are at hand. Returns the positions of the others in the list."""
        return [position for position, chunk in enumerate(chunks) if not self._fill(chunk)]

    def write(self, offset: int, data: bytes) -> None:
        """Put a chunk that was sent in its place."""
        if offset + len(data) > self.offer.size:
            raise RefusedError("the model is larger than was announced")
        with self.path.open("rb+") as file:
            file.seek(offset)
            file.write(data)

    def verify(self) -> None:
        """Raise `RefusedError` unless the file has the checksum that was announced."""
        checksum = hashlib.sha256()
        with self.path.open("rb") as file:
            for block in iter(partial(file.read, 1 << 20), b""):
                checksum.update(block)
        if checksum.hexdigest() != self.offer.sha256:
            raise RefusedError("the model arrived incomplete or damaged: its checksum is wrong")

    def _fill(self, chunk: Chunk) -> bool:
        if _intact(self.path, chunk):
            return True
        data = _intact(*self._at_hand[chunk.digest]) if chunk.digest in self._at_hand else None
        if data:
            self.write(chunk.offset, data)
        return bool(data)


def _intact(path: Path, chunk: Chunk) -> bytes | None:
    with suppress(OSError, ValueError), path.open("rb") as file:
        if digest(data := read_chunk(file, chunk)) == chunk.digest:
            return data
    return None
