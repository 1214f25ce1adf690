"""Keeping a gallery in step with what a model is taught."""

import filecmp
import itertools
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from edge_agent.errors import FalcnError
from edge_agent.pictures.files import SUFFIXES, find_files, is_visible
from edge_agent.pictures.saving import free_name
from edge_agent.storage import replacing
from edge_agent.text import as_text
from trainer.gallery import videos
from trainer.gallery.folder import OWN_FOLDER, list_photos
from trainer.gallery.live_photos import live_videos

TRASH = Path(OWN_FOLDER, "trash")
_SUFFIXES = SUFFIXES | videos.SUFFIXES


def folder_for(gallery: Path, label: str) -> Path:
    """The folder whose photos training would give this label."""
    if not gallery.is_dir():
        raise FalcnError(f"{gallery}: no such folder for the gallery")
    levels = label.split("/")
    folder = gallery.joinpath(*levels)
    if not all(level and is_visible(level) for level in levels) or folder.parts != (*gallery.parts, *levels):
        raise FalcnError(f"the label '{label}' cannot be the name of a folder in a gallery")
    return folder


def check_names(photos: Iterable[Path]) -> None:
    """Refuse photos that training would not find in a gallery."""
    if odd := next((photo for photo in photos if _visible(photo).suffix.lower() not in _SUFFIXES), None):
        raise FalcnError(f"{as_text(odd)}: training would pass it over, so give it an extension such as .jpg")


def file_photo(photo: Path, folder: Path) -> str:
    """Copy a photo into a folder, unless it is there under any name. Returns its name there."""
    folder.mkdir(parents=True, exist_ok=True)
    if twin := next((other for other in _photos_in(folder) if filecmp.cmp(photo, other, shallow=False)), None):
        return twin.name
    with replacing(target := _free_path(folder, photo)) as draft:
        shutil.copyfile(photo, draft)
    return target.name


def photos_of(gallery: Path, label: str, taught: Mapping[str, str]) -> list[Path]:
    """A label's photos: those that a model was `taught` as it, perhaps by a table, and any others in its folder."""
    return sorted({photo.path for photo in list_photos(gallery) if taught.get(photo.name, photo.label) == label})


def trash(gallery: Path, photos: list[Path]) -> None:
    """Move photos to the same place in the gallery's trash, and remove the folders that this leaves empty."""
    for photo in dict.fromkeys([*photos, *itertools.chain(*map(live_videos, photos))]):
        (place := gallery / TRASH / photo.parent.relative_to(gallery)).mkdir(parents=True, exist_ok=True)
        shutil.move(photo, _free_path(place, photo))
    for folder in {photo.parent for photo in photos} - {gallery}:
        with suppress(OSError):
            folder.rmdir()


def _free_path(folder: Path, photo: Path) -> Path:
    return folder / free_name(_visible(photo).name, lambda name: os.path.lexists(folder / name))


def _visible(photo: Path) -> Path:
    return Path(photo.name.lstrip("."))


def _photos_in(folder: Path) -> list[Path]:
    """Those in its sub-folders have labels of their own."""
    return [folder / name for name in find_files(folder, _SUFFIXES) if "/" not in name and (folder / name).is_file()]
