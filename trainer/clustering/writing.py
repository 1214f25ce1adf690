"""Writing clustered photos as a new gallery, with a contact sheet. The originals are only read."""

import os
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edge_agent.errors import FalcnError
from edge_agent.pictures.saving import free_name
from edge_agent.text import as_text
from trainer.clustering import Placement
from trainer.progress import Progress, silent, track
from trainer.templates import template

SHEET = "groups.html"
"""A page, because training would take a picture in the gallery for a photo."""
_MOST_SHOWN = 60


class ClusteredPhoto(NamedTuple):
    """A photo's file, and its place in the clustering."""

    path: Path
    placement: Placement


def by_group(photos: Iterable[ClusteredPhoto]) -> dict[str, list[ClusteredPhoto]]:
    """Collect each group's photos, highest membership first, under a name that sorts like the group's number."""
    groups = defaultdict(list)
    for photo in sorted(photos, key=lambda photo: (photo.placement.cluster, -photo.placement.membership)):
        groups[photo.placement.cluster].append(photo)
    return {f"group {cluster:0{len(str(len(groups) - 1))}}": members for cluster, members in groups.items()}


def check_target(target: Path, source: Path) -> None:
    """Raise `FalcnError` unless `target` is a new or empty folder outside `source`. Call it before the long work."""
    if target.resolve().is_relative_to(source.resolve()):
        raise FalcnError(f"{target} lies within {source}, which is left as it is: choose a folder beside it")
    if os.path.lexists(target) and (not target.is_dir() or any(target.iterdir())):
        raise FalcnError(f"{target} exists and is not an empty folder: choose a new one for the gallery")
    if not target.parent.is_dir():
        raise FalcnError(f"{target.parent}: no such folder for the gallery")


def write_gallery(
    target: Path, groups: dict[str, list[ClusteredPhoto]], link: bool, progress: Progress = silent
) -> None:
    """Copy or `link` each group's photos into a sub-folder of `target`. If that fails, `target` is left empty."""
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft", dir=target) as draft:
        for name, photos in track(groups.items(), "Writing the gallery", len(groups), progress):
            _fill(Path(draft, name), [photo.path for photo in photos], link)
        Path(draft, SHEET).write_text(_sheet(groups), encoding="utf-8")
        for written in list(Path(draft).iterdir()):
            written.rename(target / written.name)


def _fill(folder: Path, photos: list[Path], link: bool) -> None:
    folder.mkdir()
    seen = Counter[str]()
    for photo in photos:
        # Counted, because trying each number in turn would take long among thousands that are all `frame.jpg`.
        seen[key := photo.name.casefold()] += 1
        wanted = photo.name if seen[key] == 1 else f"{photo.stem} ({seen[key]}){photo.suffix}"
        place = folder / free_name(wanted, lambda name: os.path.lexists(folder / name))
        if link:
            place.symlink_to(photo.resolve())
        else:
            shutil.copyfile(photo, place)
            with suppress(OSError):  # some disks keep no dates or permissions
                shutil.copystat(photo, place)


def _sheet(groups: dict[str, list[ClusteredPhoto]]) -> str:
    """Of a large group it shows both ends: the firmest photos, and the likeliest mistakes."""
    half = _MOST_SHOWN // 2
    shown = {name: photos[:half] + photos[half:][-half:] for name, photos in groups.items()}
    return template(f"clustering/{SHEET}").render(groups=groups, shown=shown, as_text=as_text)
