"""What the gallery's folder holds right now, and which of it the studio may show or touch."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from edge_agent.errors import FalcnError, PictureError
from edge_agent.pictures.files import read_bytes
from edge_agent.text import as_text
from trainer.fleet.collecting import inbox_of
from trainer.gallery.filing import TRASH
from trainer.gallery.folder import OWN_FOLDER, Photo, list_photos
from trainer.gallery.judgements import feedback_of
from trainer.gallery.labels import as_label

Shelf = Literal["gallery", "strangers", "inbox", "trash"]

STRANGERS, INBOX = Path(OWN_FOLDER, "strangers"), inbox_of(Path())
_SHELVES: tuple[tuple[Shelf, Path], ...] = (
    ("gallery", Path()),
    ("strangers", STRANGERS),
    ("inbox", INBOX),
    *(("trash", TRASH / origin) for origin in (Path(), STRANGERS, INBOX)),
)


class GoneError(FalcnError):
    """The page names something that is not there, or no longer."""


@dataclass(frozen=True)
class Item:
    """A picture or a video. `name` is its path from the gallery's top, and `version` changes with its content."""

    name: str
    shelf: Shelf
    photo: Photo
    size: int
    version: str

    @property
    def taught(self) -> bool:
        """Whether training reads it."""
        return self.shelf in ("gallery", "strangers")


class Library:
    """Every name from the page is looked up among the listed files, so none ever becomes a path."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._items: dict[str, Item] = {}

    def scan(self) -> list[Item]:
        """List the files on every shelf as they are now."""
        items: dict[str, Item] = {}
        for shelf, folder in _SHELVES:
            if shelf == "gallery" or (self.root / folder).is_dir():
                for item in self._list(shelf, folder):
                    items.setdefault(item.name, item)  # a video's first frame stands for it
        self._items = items
        return list(items.values())

    def find(self, name: str) -> Item | None:
        """As of the last scan."""
        return self._items.get(name)

    def items(self, names: list[str]) -> list[Item]:
        """As of now."""
        items = {item.name: item for item in self.scan()}
        if gone := next((name for name in names if name not in items), None):
            raise GoneError(f"{gone} is no longer there")
        return [items[name] for name in dict.fromkeys(names)]

    def holds(self, path: Path) -> bool:
        """Whether the file itself lies in the gallery, whatever links lead to it."""
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def shown(self, item: Item) -> Photo:
        """The item's photo, if the page may see it."""
        if not self.holds(item.photo.path):
            raise GoneError(f"{item.name} is a link to something outside the gallery")
        return item.photo

    def own(self, path: Path) -> Path:
        """The path, unless a link is part of it: a moved link can break, and a linked folder belongs elsewhere."""
        if Path(os.path.realpath(path)) != path:
            raise FalcnError(f"{self.name_of(path)} is reached through a link, so the studio leaves it alone")
        return path

    def name_of(self, path: Path) -> str:
        """The name by which the page knows a path in the gallery."""
        return as_text(path.relative_to(self.root).as_posix())

    def fingerprint(self, items: list[Item]) -> str:
        """Changes whenever training would see something else."""
        taught = [(item.name, item.version) for item in items if item.taught]
        marks = [(path.name, path.lstat().st_mtime_ns) for path in sorted(feedback_of(self.root).glob("*.json"))]
        return hashlib.sha256(repr((taught, marks)).encode()).hexdigest()[:16]

    def empty_labels(self) -> list[str]:
        """Folders that wait for their first photo."""
        empty = []
        for folder, folders, files in os.walk(self.root):
            folders[:] = [name for name in folders if not name.startswith(".")]
            if not folders and all(name.startswith(".") for name in files) and Path(folder) != self.root:
                empty.append(as_label(self.name_of(Path(folder))))
        return sorted(empty)

    def _list(self, shelf: Shelf, folder: Path) -> Iterator[Item]:
        prefix = f"{folder.as_posix()}/" if folder.parts else ""
        for photo in list_photos(self.root / folder):
            name = prefix + photo.file
            with suppress(OSError):  # a broken link, or a file that has just left
                stat = photo.path.stat()
                yield Item(name, shelf, photo, stat.st_size, f"{stat.st_mtime_ns:x}-{stat.st_size:x}")


def copies(items: list[Item]) -> list[list[str]]:
    """The groups of files that are the same to the byte. Only those of equal size are read."""
    by_size, by_content = defaultdict(list), defaultdict(list)
    for item in items:
        by_size[item.size].append(item)
    for item in (item for size, group in by_size.items() if size and len(group) > 1 for item in group):
        with suppress(PictureError):
            by_content[_digest(item.photo.path, item.version)].append(item.name)
    return [names for names in by_content.values() if len(names) > 1]


@lru_cache(maxsize=1 << 16)
def _digest(path: Path, version: str) -> bytes:
    return hashlib.sha256(read_bytes(path)).digest()
