"""Lists with an entry for each photo, packed so that a million entries are not a million objects."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

NO_LABEL = -1


class Packed(msgspec.Struct, frozen=True):
    """Byte strings end to end. `offsets` holds where each starts, and the last end, as little-endian uint64."""

    data: bytes
    offsets: bytes

    @classmethod
    def of(cls, items: Sequence[bytes]) -> "Packed":
        return cls(b"".join(items), np.cumsum([0, *map(len, items)], dtype="<u8").tobytes())

    def __len__(self) -> int:
        return len(self.offsets) // 8 - 1

    def __getitem__(self, number: int) -> bytes:
        start, end = np.frombuffer(self.offsets, "<u8", 2, 8 * number).tolist()
        return self.data[start:end]


class PhotoTable(msgspec.Struct, frozen=True):
    """Each photo's path within the gallery as UTF-8, and its label's number as little-endian int32."""

    paths: Packed
    labels: bytes

    @classmethod
    def of(cls, paths: Sequence[str], labels: NDArray[np.integer]) -> "PhotoTable":
        return cls(Packed.of([path.encode() for path in paths]), labels.astype("<i4").tobytes())

    def label_numbers(self) -> NDArray[np.int32]:
        return np.frombuffer(self.labels, "<i4")
