"""Keeping a gallery in step with what a model is taught."""

import filecmp
import itertools
import os
import shutil
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from edge_agent.errors import FalcnError
from edge_agent.pictures.files import find_pictures
from edge_agent.storage import replacing
from trainer.gallery.folder import OWN_FOLDER


def folder_for(gallery: Path, label: str) -> Path:
    """The folder whose photos training would give this label."""
    if not gallery.is_dir():
        raise FalcnError(f"{gallery}: no such folder for the gallery")
    levels = label.split("/")
    folder = gallery.joinpath(*levels)
    if any(not level or level.startswith(".") for level in levels) or folder.parts != (*gallery.parts, *levels):
        raise FalcnError(f"the label '{label}' cannot be the name of a folder in a gallery")
    return folder


def file_photo(photo: Path, folder: Path) -> str:
    """Copy a photo into a folder, unless it is there under any name. Returns its name there."""
    folder.mkdir(parents=True, exist_ok=True)
    if twin := next((other for other in _photos_in(folder) if filecmp.cmp(photo, other, shallow=False)), None):
        return twin.name
    name = free_name(photo.name.lstrip("."), lambda name: os.path.lexists(folder / name))
    with replacing(folder / name) as draft:
        shutil.copyfile(photo, draft)
    return name


def trash_label(gallery: Path, label: str) -> int:
    """Move a label's photos to the gallery's trash. Returns how many there were."""
    folder, trash = folder_for(gallery, label), gallery / OWN_FOLDER / "trash" / label
    photos = _photos_in(folder) if folder.is_dir() else []
    for photo in photos:
        trash.mkdir(parents=True, exist_ok=True)
        shutil.move(photo, trash / free_name(photo.name, lambda name: os.path.lexists(trash / name)))
    if photos and not folder.is_symlink() and not any(folder.iterdir()):
        folder.rmdir()
    return len(photos)


def free_name(name: str, is_taken: Callable[[str], bool]) -> str:
    """`front.jpg`, or else `front (2).jpg` and so on."""
    suffix = PurePosixPath(name).suffix
    others = (f"{name.removesuffix(suffix)} ({number}){suffix}" for number in itertools.count(2))
    return next(itertools.filterfalse(is_taken, itertools.chain([name], others)))


def _photos_in(folder: Path) -> list[Path]:
    """Those in its sub-folders have labels of their own."""
    return [photo for photo in find_pictures(folder) if photo.parent == folder and photo.is_file()]
