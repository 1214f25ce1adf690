"""What the commands that take pictures share: finding and reading them, and a line of output for each."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from edge_agent.console import print_json
from edge_agent.errors import FalcnError, PictureError
from edge_agent.text import as_text, printable

if TYPE_CHECKING:
    from edge_agent.pictures import Image


def pictures_in(folder: str) -> list[str]:
    """Their paths, which start with `folder` as it was given. Training takes videos too, so those are mentioned."""
    from edge_agent.pictures.files import SUFFIXES, find_files, is_picture
    from trainer.gallery import videos
    from trainer.gallery.folder import check_folder
    from trainer.text import count, join_first

    check_folder(Path(folder))
    pictures, others = list[str](), list[str]()
    for name in find_files(Path(folder), SUFFIXES | videos.SUFFIXES):
        (pictures if is_picture(Path(name)) else others).append(os.path.join(folder, name))  # noqa: PTH118 - as given
    if not pictures:
        raise FalcnError(f"{folder} holds no pictures{', and this command reads no videos' if others else ''}")
    if others:
        note = f"Left out {count(len(others), 'video')}: {as_text(join_first(others))}."
        print(printable(note), file=sys.stderr)
    return pictures


def read_named(path: Path, *, full_size: bool = False) -> "Image":
    """The picture, or an error that names its file."""
    from edge_agent.pictures.files import SIDE, read_picture

    try:
        return read_picture(path, None if full_size else SIDE)
    except PictureError as error:
        raise PictureError(f"{path}: {error}") from error


def print_picture_json(image: str, fields: Mapping[str, object]) -> None:
    """Print a line of JSON with the picture's name and these fields."""
    print_json({"image": image, **fields})


def print_unreadable(image: str, error: PictureError, as_json: bool) -> None:
    """Say why a picture cannot be read: as a line of JSON, or else on standard error."""
    if as_json:
        print_picture_json(image, {"error": str(error)})
    else:
        print(printable(f"falcn: {image}: {error}"), file=sys.stderr)
