"""Writing drawn frames as an MP4 file, which says what drew it, so that no user's video is replaced."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from edge_agent.errors import FalcnError
from edge_agent.pictures import Image
from edge_agent.storage import replacing

_FPS = 15


class Recorder:
    """Takes frames with their times, and repeats or drops some so that the video keeps to that clock."""

    def __init__(self, path: Path) -> None:
        self._path, self._written = path, 0
        self._video: cv2.VideoWriter | None = None
        self._last: Image | None = None

    def add(self, image: Image, time: float) -> None:
        """Add a BGR frame, which lasts until the next. One of another size is scaled to the first."""
        if self._video is None or self._last is None:
            self._video = cv2.VideoWriter(str(self._path), cv2.VideoWriter.fourcc(*"mp4v"), _FPS, image.shape[1::-1])
            self._written, self._last = round(time * _FPS), image
            if not self._video.isOpened():
                raise FalcnError("this build of OpenCV cannot write an MP4 video of that size")
        for _ in range(self._written, round(time * _FPS)):
            self._video.write(self._last)
            self._written += 1
        self._last = cv2.resize(image, self._last.shape[1::-1])  # type: ignore[assignment]

    def close(self) -> None:
        """Write the last frame, and finish the file."""
        if self._video is not None and self._last is not None:
            self._video.write(self._last)
            self._video.release()


@contextmanager
def recording(target: Path, command: str) -> Iterator[Recorder]:
    """Gives a recorder, whose video takes `target`'s place if the block ends without an error."""
    mark = (8 + len(command)).to_bytes(4, "big") + b"free" + command.encode()  # a box that players skip
    if target.suffix.lower() != ".mp4":
        raise FalcnError(f"{target}: the name must end in .mp4")
    if target.exists() and not _ends_with(target, mark):
        raise FalcnError(f"{target} exists and is not from {command}, so it is left as it is: choose another name")
    with replacing(target) as draft, draft.open("wb") as file, tempfile.TemporaryDirectory() as folder:
        recorder = Recorder(video := Path(folder, "drawn.mp4"))  # OpenCV goes by the suffix, and wants a plain name
        try:
            yield recorder
        finally:
            recorder.close()
        with video.open("rb") as written:
            shutil.copyfileobj(written, file)
        file.write(mark)


def _ends_with(path: Path, mark: bytes) -> bool:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - len(mark), 0))
        return file.read() in (mark, b"")
