"""Names and marks for saved pictures, so that no photo is replaced. A drawing's file says which command drew it."""

import io
import itertools
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from PIL import Image as Pillow
from PIL import PngImagePlugin

_HEADER_BYTES = 1024


def free_name(name: str, is_taken: Callable[[str], bool], ending: str = "") -> str:
    """The first that is not taken of `front.jpg`, `front (2).jpg` and so on, each followed by `ending`."""
    suffix = PurePosixPath(name).suffix
    others = (f"{name.removesuffix(suffix)} ({number}){suffix}{ending}" for number in itertools.count(2))
    return next(itertools.filterfalse(is_taken, itertools.chain([name + ending], others)))


def read_header(path: Path) -> bytes:
    """A file's first bytes, which tell what wrote it. There are none if it is missing or empty."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)


def may_replace(target: Path, command: str) -> bool:
    """Whether `target` is missing, empty, or a drawing that this command saved."""
    header = read_header(target)
    return not header or command.encode() in header


def encode_drawing(drawing: Pillow.Image, suffix: str, command: str) -> bytes:
    """A PNG or, for any other suffix, a JPEG, with the command's name in its header, where `may_replace` finds it."""
    file = io.BytesIO()
    if suffix.lower() == ".png":
        notes = PngImagePlugin.PngInfo()
        notes.add_text("Software", command)
        drawing.save(file, "PNG", pnginfo=notes)
    else:
        drawing.save(file, "JPEG", comment=command, quality=90)
    return file.getvalue()
