"""Listing a gallery's photos."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from edge_agent.errors import FalcnError
from edge_agent.pictures import Image, files
from edge_agent.pictures.boxes import crop
from edge_agent.results import Box
from edge_agent.storage import StrPath
from edge_agent.text import as_text
from trainer.gallery import videos
from trainer.gallery.labels import as_label, find_label_conflict
from trainer.gallery.live_photos import is_live_video
from trainer.gallery.table import read_table

OWN_FOLDER = ".falcn"
"""Within a gallery, for what falcn keeps with it."""
FROM_FILENAMES = "filenames"
STRANGER_LABELS = ("none", "background", "other", "unknown")

_COPY_NUMBER = re.compile(r"(?<=\S) ?\(\d+\)$")


@dataclass(frozen=True, slots=True)
class Photo:
    """A picture file or a frame of a video, its name within the gallery, and its label."""

    path: Path
    name: str
    """Such as `mug/front.jpg`, or `mug/clip.mp4#t=1.5`. No two are the same."""
    label: str | None
    moment: float | None = None
    """Seconds into a video."""
    box: Box | None = None
    """The part of the picture that shows its thing, if training has found that to be small."""

    @property
    def file(self) -> str:
        """The file's path within the gallery."""
        return videos.split_frame_name(self.name)[0]

    def read(self, side: int | None = files.SIDE) -> Image:
        """Decode it to a BGR picture, or raise `PictureError`. A smaller `side` is quicker, as with `read_picture`."""
        if self.box:
            return np.ascontiguousarray(crop(replace(self, box=None).read(side and 2 * side), self.box))
        if self.moment is None:
            return files.read_picture(self.path, side)
        return videos.read_moment(self.path, self.moment, side)


@dataclass(frozen=True)
class Gallery:
    """Photos in order of name, and each label's other columns in the labels table."""

    photos: list[Photo]
    details: dict[str, dict[str, str]] = field(default_factory=dict)
    strangers: list[Photo] = field(default_factory=list)

    def with_strangers_apart(self, kept: Collection[str] = ()) -> "Gallery":
        """Give the gallery with the photos of any `STRANGER_LABELS`, but for the `kept` ones, as its strangers."""
        apart = {label for photo in self.photos if (label := photo.label) and means_strangers(label)} - {*kept}
        photos = [photo for photo in self.photos if photo.label not in apart]
        return Gallery(photos, self.details, [photo for photo in self.photos if photo.label in apart])


def means_strangers(label: str) -> bool:
    """Tell whether a label is one under which other tools keep their negatives."""
    return label.casefold() in STRANGER_LABELS


def read_gallery(folder: Path, labels: StrPath | None = None) -> Gallery:
    """List the photos below `folder`, labelled by their folders, by `"filenames"`, or by the CSV file `labels`."""
    gallery = Gallery(_some_photos(folder, by_filename=labels == FROM_FILENAMES))
    if labels is not None and labels != FROM_FILENAMES:
        given, details = read_table(Path(labels), {photo.file: photo.label for photo in gallery.photos})
        gallery = Gallery([replace(photo, label=given[photo.file]) for photo in gallery.photos], details)
    if conflict := find_label_conflict({photo.label for photo in gallery.photos if photo.label}):
        raise FalcnError(f"{folder}: {conflict}")
    return gallery


def list_photos(folder: Path, by_filename: bool = False) -> list[Photo]:
    """List the photos and video frames below `folder`. Only videos are opened, for their length, so it is quick."""
    check_folder(folder)
    return list(_photos(folder, by_filename))


def check_folder(folder: Path) -> None:
    """Raise `FalcnError` unless this is a folder."""
    if not folder.is_dir():
        raise FalcnError(f"{folder}: {'not a folder' if folder.exists() else 'no such folder'}")


def photos_at(path: Path) -> list[Photo]:
    """List the photos of a picture file, a video or a folder."""
    return list_photos(path) if path.is_dir() else _file_photos(path, as_text(path.name), None)


def read_strangers(folder: StrPath) -> list[Photo]:
    """List a folder of negatives: photos that must stay unknown. Their labels only say which show the same thing."""
    return [replace(photo, name=f"strangers/{photo.name}") for photo in _some_photos(Path(folder))]


def _some_photos(folder: Path, by_filename: bool = False) -> list[Photo]:
    if not (photos := list_photos(folder, by_filename)):
        raise FalcnError(f"{folder} holds no pictures (JPEG, PNG, HEIC, WebP, AVIF, TIFF and the like) and no videos")
    return photos


def _photos(folder: Path, by_filename: bool) -> Iterator[Photo]:
    found = [file.rpartition(".") for file in files.find_files(folder, files.SUFFIXES | videos.SUFFIXES)]
    spelled = cache(as_label)
    for stem, _, suffix in found:
        path, name = folder / f"{stem}.{suffix}", as_text(f"{stem}.{suffix}")
        place, _, leaf = as_text(stem).rpartition("/")
        label = spelled(_COPY_NUMBER.sub("", leaf) if by_filename else place) or None
        if not is_live_video(path):
            yield from _file_photos(path, name, label)


def _file_photos(path: Path, name: str, label: str | None) -> list[Photo]:
    if path.suffix.lower() not in videos.SUFFIXES:
        return [Photo(path, name, label)]
    return [Photo(path, videos.frame_name(name, at), label, at) for at in videos.moments_of(path)]
