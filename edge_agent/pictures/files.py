"""Finding and decoding picture files. Training, queries and cameras all read pictures through here."""

import io
import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from PIL import Image as Pillow
from PIL import UnidentifiedImageError

from edge_agent.errors import PictureError
from edge_agent.pictures import Image, jpeg
from edge_agent.pictures.pixels import render, render_jpeg

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif", ".tif", ".tiff", ".bmp", ".gif"}
    | {".pgm", ".ppm", ".heic", ".heif", ".hif"}
)
SIDE = 1000
"""Enough pixels along a picture's longer side for every way of retrieving. Keypoints need the most."""
MAX_FILE_BYTES = 512 << 20
MAX_JPEG_PIXELS, MAX_PIXELS = 250_000_000, 128_000_000
"""A camera's JPEG is shrunk as it is decoded. A progressive one, like any other picture, is first held whole."""

_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "AVIF", "TIFF")
"""Not all that Pillow knows: some of those start other programs."""
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1")
_SYSTEM_FOLDERS = frozenset(
    {"@eaDir", "@Recycle", "@Recently-Snapshot", "@__thumb", "#recycle", "#snapshot", "__MACOSX"}
    | {"$RECYCLE.BIN", "$Recycle.Bin", "System Volume Information", "lost+found"}
)


def is_picture(path: Path) -> bool:
    """Tell by its name whether a file is a picture and is not hidden."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def find_pictures(folder: Path) -> Iterator[Path]:
    """Yield the path of every picture below `folder`, in order of name."""
    return (folder / name for name in find_files(folder, SUFFIXES))


def find_files(folder: Path, suffixes: Collection[str]) -> Iterator[str]:
    """Yield the visible files below `folder` that have one of these suffixes, as relative paths joined by `/`.

    Links are followed, unless they lead round a loop or to a folder that is listed under its own name anyway.
    """

    def walk(place: str | Path, prefix: str, trees: tuple[Path, ...]) -> Iterator[str]:
        with os.scandir(place) as listing:
            entries = sorted((entry for entry in listing if is_visible(entry.name)), key=lambda entry: entry.name)
        for entry in entries:
            name = prefix + entry.name
            if not entry.is_symlink() and entry.is_dir():
                yield from walk(entry.path, f"{name}/", trees)
            elif entry.is_symlink() and Path(os.path.realpath(entry)).is_dir():
                target = Path(entry).resolve()
                if not any(tree.is_relative_to(target) or _lists(tree, target) for tree in trees):
                    yield from walk(entry.path, f"{name}/", (*trees, target))
            elif name[name.rfind(".") :].lower() in suffixes and _is_file_or_gone(entry):
                yield name

    return walk(folder, "", (Path(os.path.realpath(folder)),))


def is_visible(name: str) -> bool:
    """Tell whether a name is neither hidden nor that of a system's folder, such as a recycle bin."""
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS


def _is_file_or_gone(entry: os.DirEntry[str]) -> bool:
    """A broken link counts, so that it is reported. A pipe does not, since reading it would never end."""
    try:
        return entry.is_file(follow_symlinks=False) or stat.S_ISREG(entry.stat().st_mode)
    except OSError:
        return True


def _lists(tree: Path, folder: Path) -> bool:
    return folder.is_relative_to(tree) and all(map(is_visible, folder.relative_to(tree).parts))


def read_picture(path: Path, side: int | None = SIDE) -> Image:
    """Read a file and decode it as `decode_picture` does. A `PictureError` leaves naming the file to the caller."""
    return decode_picture(read_bytes(path), side)


def read_bytes(path: Path) -> bytes:
    """Read a picture file's bytes, or raise `PictureError` if it is unreadable or too large."""
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size > MAX_FILE_BYTES:
                raise PictureError(
                    f"the file has {status.st_size >> 20:,} MiB, and the limit is {MAX_FILE_BYTES >> 20}"
                )
            return file.read(status.st_size if stat.S_ISREG(status.st_mode) else MAX_FILE_BYTES)
    except OSError as error:
        raise PictureError(error.strerror) from error


def decode_picture(data: bytes, side: int | None = SIDE) -> Image:
    """Decode a file's bytes into a BGR picture, as a viewer would show it, or raise `PictureError`.

    A large one is halved for as long as that leaves `side` pixels along it and half as many across. None keeps all.
    """
    if not data:
        raise PictureError("the file is empty")
    try:
        if data.startswith(jpeg.START):
            header, size = jpeg.read_header(data)
            if header.mode != "CMYK":
                _check_size(size, MAX_PIXELS if header.info.get("progressive") else MAX_JPEG_PIXELS)
                return render_jpeg(header, data, reduction_for(size, side))
        with _open(data) as picture:
            _check_size(picture.size, MAX_PIXELS)
            return render(picture, reduction_for(picture.size, side))
    except PictureError:
        raise
    except Pillow.DecompressionBombError as error:
        raise PictureError(f"the picture is far over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except MemoryError as error:
        raise PictureError("there is not enough memory for a picture of this size") from error
    except UnidentifiedImageError as error:
        raise PictureError("not a picture, or a damaged one") from error
    except Exception as error:  # each format's reader has errors of its own
        raise PictureError("the picture is damaged or cut short") from error


def reduction_for(size: tuple[int, int], side: int | None) -> int:
    """Give the power of 2 by which a picture of `size` can shrink and keep `side` pixels along and half across."""
    spare = min(max(size), 2 * min(size)) // side if side else 1
    return 1 << max(spare.bit_length() - 1, 0)


def _check_size(size: tuple[int, int], limit: int) -> None:
    if (pixels := size[0] * size[1]) > limit:
        raise PictureError(f"the picture has {pixels / 1e6:,.0f} megapixels, and the limit is {limit // 10**6}")


def _open(data: bytes) -> Pillow.Image:
    """Only the header is read here."""
    if data[4:12] not in _HEIC_BRANDS:
        return Pillow.open(io.BytesIO(data), formats=_FORMATS)
    with suppress(UnidentifiedImageError, RuntimeError):  # an AVIF can start in the same way
        return Pillow.open(io.BytesIO(data), formats=["AVIF"])
    try:
        from pi_heif import HeifImageFile
    except ImportError as error:
        raise PictureError("HEIC pictures need a decoder: pip install pi-heif, or save it as a JPEG") from error
    picture: Pillow.Image = HeifImageFile(io.BytesIO(data))  # registering the plug-in would change Pillow for everyone
    return picture
