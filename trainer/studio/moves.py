"""Moving files and folders so that nothing is ever overwritten, and each move can be taken back."""

import os
import shutil
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edge_agent.pictures.saving import free_name

_LITTER = frozenset({".DS_Store"})


class Move(NamedTuple):
    """`mark` tells the thing that was moved from another that has taken its place since."""

    source: Path
    target: Path
    mark: tuple[int, ...]

    @classmethod
    def noted(cls, source: Path, target: Path) -> "Move":
        """The record of a move that has just been made."""
        return cls(source, target, _mark(target))

    @property
    def stands(self) -> bool:
        """Whether what was moved is still at `target`."""
        return os.path.lexists(self.target) and _mark(self.target) == self.mark


def move_file(source: Path, wanted: Path, is_unfit: Callable[[Path], bool] = lambda _: False) -> Move:
    """To `wanted`, or to a numbered name beside it. The file system itself says which names are taken."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    target = wanted.with_name(
        free_name(wanted.name, lambda name: is_unfit(path := wanted.with_name(name)) or not _claim(path))
    )
    try:
        shutil.move(source, target)
    except OSError:
        if source.exists():
            target.unlink()
        raise
    return Move.noted(source, target)


def can_rename(source: Path, target: Path) -> bool:
    """Where case does not count, a folder's new spelling exists already, as the folder itself."""
    if os.path.lexists(target):
        return not target.is_symlink() and target.samefile(source)
    return not target.is_relative_to(source)


def rename_folder(source: Path, target: Path) -> Move:
    """Rename a folder that `can_rename` allows, and give the move."""
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)
    return Move.noted(source, target)


def prune(folder: Path, kept: Container[Path]) -> None:
    """Remove the folder and those above it, as far as they are empty and not to be kept."""
    with suppress(OSError):
        while folder not in kept and _LITTER.issuperset(names := [path.name for path in folder.iterdir()]):
            for name in names:
                (folder / name).unlink()
            folder.rmdir()
            folder = folder.parent


def _claim(path: Path) -> bool:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _mark(path: Path) -> tuple[int, ...]:
    stat = path.lstat()
    return (stat.st_ino,) if path.is_dir() else (stat.st_size, stat.st_mtime_ns)
