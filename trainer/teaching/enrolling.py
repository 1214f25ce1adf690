"""Adding a label to a model file, or photos to a label, and taking a label out.

>>> enroll("shop.falcn", "rice milk", ["new photos"])
5
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from edge_agent.errors import FalcnError, PictureError
from edge_agent.modelfile.manifest import Label
from edge_agent.modelfile.tables import NO_LABEL
from edge_agent.pictures.files import is_picture
from edge_agent.pictures.saving import free_name
from edge_agent.runtime import load_graph
from edge_agent.storage import StrPath
from edge_agent.text import as_text
from trainer.arrays import nearest, normalize
from trainer.encoding.cache import Encoding
from trainer.encoding.photos import SECOND_LOOK_VIEWS, PhotoEncoder, views_for
from trainer.estimators.incremental import add_examples
from trainer.gallery.filing import check_names, file_photo, folder_for, photos_of, trash
from trainer.gallery.folder import Photo, means_strangers, photos_at
from trainer.gallery.videos import split_frame_name
from trainer.progress import Progress, silent, track
from trainer.teaching.editing import EditableModel
from trainer.training.keypoints.indexing import entry
from trainer.training.keypoints.references import describe
from trainer.training.locating.cropping import crop_to_thing
from trainer.training.smoothing import NEIGHBORS, smooth_embeddings

_MOST_SIDES = 6
"""In a model with keypoints, a new label with no more photos than this gets them too."""


class Forgotten(NamedTuple):
    """How many photos left the model, and how many went to the gallery's trash."""

    photos: int
    trashed: int


def enroll(
    path: StrPath,
    label: str,
    photos: StrPath | Iterable[StrPath],
    gallery: StrPath | None = None,
    progress: Progress = silent,
) -> int:
    """Teach the model at `path` that `photos` show `label`, and give the number of them that were new to it.

    `photos` are pictures, videos or folders of them. With a `gallery`, they are copied to the label's folder there.
    Without one, the model notes that only it has them, and training over it stops rather than lose them.
    """
    given = [Path(photos)] if isinstance(photos, str | os.PathLike) else list(map(Path, photos))
    if is_picture(Path(label)) and os.path.lexists(label):
        raise FalcnError(f"{as_text(label)} is a picture: give the label before the photos")
    model = EditableModel(Path(path))
    label = model.spelling_of(label)
    number, folder = model.number_of(label), folder_for(Path(gallery), label) if gallery else None
    if number is None:
        if means_strangers(label):
            raise FalcnError(
                f"training takes the photos of '{label}' for strangers: train again, or choose another label"
            )
        number = len(model.labels)
        model.labels.append(Label(label))
    encodings = _encode(model, given, progress)
    new = _unknown(model, number, encodings)
    if folder:
        check_names(photo.path for photo in encodings)
    paths = dict.fromkeys(photo.path for photo in encodings)
    files = {path: as_text(file_photo(path, folder) if folder else path.name) for path in paths}
    unfiled = set(model.unfiled)
    if new:
        names, taken = [], set(model.names)
        for photo in new:
            moment = split_frame_name(photo.name)[1]
            names.append(free_name(f"{label}/{files[photo.path]}", taken.__contains__, moment))
            taken.add(names[-1])
        _add_keypoints(model, number, new)
        looks = [[encodings[photo] for photo in new], *_second_look(model, new, progress)]
        _learn(model, number, names, looks[0])
        model.learn_prototypes(number, looks)
        model.learn_to_find(new, progress)
        model.unfiled.update(names)
    if folder:  # also those that were enrolled without a gallery before
        filed = {encoding.thumbnail for encoding in encodings.values()}
        model.unfiled -= {name for name, jpeg in zip(model.names, model.thumbnails, strict=True) if jpeg in filed}
    if new or model.unfiled != unfiled:
        model.save()
    return len(new)


def forget(path: StrPath, label: str, gallery: StrPath | None = None) -> Forgotten:
    """Take a label and all of its photos out of the model at `path`, and move those in `gallery` to the trash."""
    model = EditableModel(Path(path))
    label, count = model.spelling_of(label), 0
    photos = photos_of(Path(gallery), label, model.taught) if gallery else []
    if (number := model.number_of(label)) is not None:
        if len(model.labels) == 1:
            raise FalcnError(f"'{label}' is the model's only label: enroll another first")
        count = int((model.label_of == number).sum())
        model.remove_label(number)
        model.save()
    if gallery:
        trash(Path(gallery), photos)
    return Forgotten(count, len(photos))


def _encode(model: EditableModel, given: Iterable[Path], progress: Progress) -> dict[Photo, Encoding]:
    photos = list({(photo.path, photo.moment): photo for path in given for photo in photos_at(path)}.values())
    if not photos:
        raise FalcnError("there are no pictures to enroll")
    photos = list(map(crop_to_thing, photos)) if model.framing.cropped else photos
    encoder = PhotoEncoder(model.encoders, cut_out=model.framing.backdrop is not None)
    results = track(encoder.files(photos, views_for(len(photos))), "Encoding photos", len(photos), progress)
    return dict(zip(photos, _readable(photos, results), strict=True))


def _second_look(model: EditableModel, photos: list[Photo], progress: Progress) -> list[list[Encoding]]:
    """The photos' encodings by the larger network, if the model has one."""
    looks = (PhotoEncoder([encoder]).files(photos, SECOND_LOOK_VIEWS) for encoder in model.second_encoders)
    return [_readable(photos, track(look, "Taking a second look", len(photos), progress)) for look in looks]


def _readable(photos: list[Photo], results: Iterable[Encoding | PictureError]) -> list[Encoding]:
    encodings = []
    for photo, result in zip(photos, results, strict=True):
        if isinstance(result, PictureError):
            raise FalcnError(f"{as_text(photo.path)}: {result}")
        encodings.append(result)
    return encodings


def _unknown(model: EditableModel, number: int, encodings: dict[Photo, Encoding]) -> list[Photo]:
    """The photos that the label lacks. A photo is known by its thumbnail, whatever its file is called."""
    labeled = [(jpeg, label) for jpeg, label in zip(model.thumbnails, model.label_of, strict=True) if label != NO_LABEL]
    owners, new = dict(sorted(labeled, key=lambda pair: pair[1] == number)), []
    for photo, encoding in encodings.items():
        if encoding.thumbnail not in owners:
            new.append(photo)
        if (owner := owners.setdefault(encoding.thumbnail, number)) != number:
            other = model.labels[owner].name
            raise FalcnError(f"{as_text(photo.path)} is in the model as '{other}': forget that first")
    return new


def _learn(model: EditableModel, number: int, names: list[str], encodings: list[Encoding]) -> None:
    features = np.array([encoding.features for encoding in encodings], np.float32)
    outputs = load_graph(model.parts["routing"])(features=features.reshape(-1, features.shape[-1]))
    views, memberships = (output.reshape(*features.shape[:2], -1) for output in outputs)
    model.head = add_examples(model.head, number, views, model.height)
    photos = normalize(views.mean(axis=1))
    stored = smooth_embeddings(photos, np.zeros(len(photos)), nearest(photos, photos, NEIGHBORS))
    votes = np.array([np.bincount(own.argmax(axis=1), minlength=own.shape[1]) for own in memberships])
    model.add_photos(number, names, [encoding.thumbnail for encoding in encodings], stored, votes.argmax(axis=1))


def _add_keypoints(model: EditableModel, number: int, photos: list[Photo]) -> None:
    """For photos that are about to be added, if the model uses keypoints for such a label."""
    if not (table := model.keypoints):
        return
    with_keypoints = {model.label_of[known.photo] for known in table.entries}
    likely = len(photos) <= _MOST_SIDES or with_keypoints >= set(model.label_of) - {NO_LABEL}
    if number in with_keypoints or (number not in model.label_of and likely):
        references = enumerate((describe(photo.read()) for photo in photos), len(model.names))
        added = [entry(photo, reference, table.centers) for photo, reference in references if reference]
        model.keypoints = replace(table, entries=table.entries + added)
