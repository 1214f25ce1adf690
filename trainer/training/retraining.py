"""What training over a model would lose: the photos that were enrolled into it, and that no gallery was given."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_agent.errors import FalcnError, ModelError, PictureError
from edge_agent.modelfile.archive import ModelFile, open_model
from edge_agent.modelfile.tables import Packed, PhotoTable
from edge_agent.text import as_text
from trainer.encoding.photos import thumbnail
from trainer.gallery.filing import TRASH
from trainer.gallery.folder import Photo, list_photos
from trainer.graphs.parts import RBF_PART
from trainer.text import count, join_first
from trainer.training.migration import read_head
from trainer.training.report import MOST_LISTED, Report

UNFILED_PART = "unfiled"
"""Lists the names of the photos that were enrolled without a gallery."""


class UnfiledPhoto(NamedTuple):
    """A photo that perhaps only the model has. It is known by its thumbnail, whatever its file is called."""

    name: str
    label: str
    thumbnail: bytes


class EnrolledPhotosError(FalcnError):
    """Replacing a model would lose enrolled photos. `lost` names them in words."""

    def __init__(self, model: Path, photos: Iterable[UnfiledPhoto], remedies: str) -> None:
        by_label: dict[str, list[str]] = {}
        for photo in photos:
            by_label.setdefault(photo.label, []).append(photo.name.rpartition("/")[2])
        parts = [
            f"'{label}' ({count(len(names), 'photo')}: {join_first(names, 3)})" for label, names in by_label.items()
        ]
        self.lost = join_first(parts, MOST_LISTED)
        super().__init__(f"{as_text(model)} would lose what was enrolled into it: {self.lost}. {remedies}")


def unfiled_names(model: ModelFile) -> set[str]:
    """The names of a model's photos that were enrolled without a gallery.

    Release 0.1.0 kept no record, so all that it enrolled count. They follow the trained photos, as their units follow
    the strangers'. The report's count is too high after `forget`, and the units are too few where photos share them.
    """
    if UNFILED_PART in model.manifest.parts:
        return model.table(UNFILED_PART, set[str])
    if RBF_PART in model.manifest.parts or not (head := read_head(model)):  # as training left it
        return set()
    paths = model.table("photos", PhotoTable).paths
    enrolled_units = (head.owners >= 0) & np.logical_or.accumulate(head.owners == -1)
    trained = min(model.table("report", Report).photos, len(paths) - int(enrolled_units.sum()))
    return {paths[number].decode() for number in range(trained, len(paths))}


def unfiled_photos(path: Path) -> list[UnfiledPhoto]:
    """Those photos of the model at `path`. There are none if no model can be read there."""
    with suppress(ModelError), open_model(path) as model:
        if names := unfiled_names(model):
            photos, thumbnails = model.table("photos", PhotoTable), model.table("thumbnails", Packed)
            return [
                UnfiledPhoto(name, model.manifest.labels[label].name, thumbnails[number])
                for number, label in enumerate(photos.label_numbers().tolist())
                if (name := photos.paths[number].decode()) in names
            ]
    return []


def check_enrolled(model: Path, gallery: Path, photos: Iterable[Photo]) -> None:
    """Raise `EnrolledPhotosError` if training on the gallery's `photos` over `model` would lose enrolled ones.

    One that has a label in the gallery is kept. One in its trash was removed on purpose.
    """
    if not (missing := {photo.thumbnail: photo for photo in unfiled_photos(model)}):
        return
    labels = {photo.label for photo in missing.values()}
    trashed = list_photos(gallery / TRASH) if (gallery / TRASH).is_dir() else []
    found = [photo for photo in photos if photo.label] + trashed
    found.sort(key=lambda photo: photo.label not in labels)  # each must be decoded: the likely first
    for photo in found:
        with suppress(PictureError):
            missing.pop(thumbnail(replace(photo, box=None).read()), None)
        if not missing:
            return
    remedies = (
        f"To keep those photos, copy them to their labels' folders in {as_text(gallery)}, or enroll them again with "
        "--gallery. Otherwise write the model to another file, or give --drop-enrolled"
    )
    raise EnrolledPhotosError(model, missing.values(), remedies)


def labels_of(path: Path) -> list[str]:
    """The labels of the model at `path`. There are none if no model can be read there."""
    with suppress(ModelError), open_model(path) as model:
        return [label.name for label in model.manifest.labels]
    return []
