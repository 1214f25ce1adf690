"""Listing a gallery's photos."""

import os
import re
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path

from edge_agent.errors import FalcnError
from edge_agent.pictures import Image
from edge_agent.pictures.files import find_pictures, read_picture
from trainer.gallery.table import read_table

OWN_FOLDER = ".falcn"
"""Within a gallery, for what falcn keeps with it."""
FROM_FILENAMES = "filenames"

_COPY_NUMBER = re.compile(r"(?<=\S) ?\(\d+\)$")


@dataclass(frozen=True)
class Photo:
    """A file, its path within the gallery, and its label."""

    path: Path
    name: str
    label: str | None
    moment: float | None = None

    def read(self) -> Image:
        return read_picture(self.path)


@dataclass(frozen=True)
class Gallery:
    """Photos in order of name, and each label's other columns in the labels table."""

    photos: list[Photo]
    details: dict[str, dict[str, str]] = field(default_factory=dict)


def read_gallery(folder: Path, labels: str | Path | None = None) -> Gallery:
    """The photos below `folder`, labelled by their folders, by `"filenames"`, or by a CSV file."""
    photos = list_photos(folder, by_filename=labels == FROM_FILENAMES)
    if not photos:
        raise FalcnError(f"{folder} holds no pictures")
    if labels is None or labels == FROM_FILENAMES:
        return Gallery(photos)
    given, details = read_table(Path(labels), {photo.name: photo.label for photo in photos})
    return Gallery([replace(photo, label=given[photo.name]) for photo in photos], details)


def list_photos(folder: Path, by_filename: bool = False) -> list[Photo]:
    if not folder.is_dir():
        raise FalcnError(f"{folder}: {'not a folder' if folder.exists() else 'no such folder'}")
    return [_photo(path, folder, by_filename) for path in find_pictures(folder)]


def read_strangers(folder: Path) -> list[Photo]:
    """Photos of things that must stay unknown. Their labels only say which show the same thing."""
    return [replace(photo, name=f"strangers/{photo.name}") for photo in read_gallery(folder).photos]


def as_text(path: str | Path) -> str:
    """A path that can be printed and stored, even if its bytes on disk are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def as_label(text: str) -> str:
    """One spelling, whether typed or read from a name: macOS splits accents off, and spaces at the ends go unseen."""
    return "/".join(level.strip() for level in unicodedata.normalize("NFC", text).split("/")).rstrip("/")


def _photo(path: Path, folder: Path, by_filename: bool) -> Photo:
    name = as_text(path.relative_to(folder).as_posix())
    label = _COPY_NUMBER.sub("", as_text(path.stem)) if by_filename else name.rpartition("/")[0]
    return Photo(path, name, as_label(label) or None)
