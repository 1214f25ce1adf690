"""Lists with an entry for each photo, packed so that a million entries are not a million objects."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

NO_LABEL = -1


class Packed(msgspec.Struct, frozen=True):
    """A list of byte strings, stored end to end.

    `offsets` holds each start and the last end, as little-endian uint64.
    """

    data: memoryview
    offsets: memoryview

    def __post_init__(self) -> None:
        offsets = np.frombuffer(self.offsets, "<u8")
        if not len(offsets) or offsets[-1] != len(self.data) or (offsets[:-1] > offsets[1:]).any():
            raise ValueError("a table's offsets do not fit its data")

    @classmethod
    def of(cls, items: Sequence[bytes]) -> "Packed":
        """Pack a list of byte strings."""
        offsets = np.cumsum([0, *map(len, items)], dtype="<u8")
        return cls(memoryview(b"".join(items)), memoryview(offsets.tobytes()))

    def __len__(self) -> int:
        return len(self.offsets) // 8 - 1

    def __getitem__(self, number: int) -> bytes:
        start, end = np.frombuffer(self.offsets, "<u8", 2, 8 * number).tolist()
        return bytes(self.data[start:end])


class PhotoTable(msgspec.Struct, frozen=True):
    """Each photo's path within the gallery as UTF-8, and its label's number as little-endian int32."""

    paths: Packed
    labels: memoryview

    def __post_init__(self) -> None:
        if not 0 < len(self.paths) == len(self.label_numbers()):
            raise ValueError("its photos and their labels differ in number")

    @classmethod
    def of(cls, paths: Sequence[str], labels: NDArray[np.integer]) -> "PhotoTable":
        """Pack the photos' paths and label numbers."""
        return cls(Packed.of([path.encode() for path in paths]), memoryview(labels.astype("<i4").tobytes()))

    def label_numbers(self) -> NDArray[np.int32]:
        """Give each photo's label number, or `NO_LABEL`."""
        return np.frombuffer(self.labels, "<i4")
