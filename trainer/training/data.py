"""All that a model is fitted to: the encoded gallery and the encoded strangers."""

import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_agent.encoders import Encoder, FeatureExtractor
from edge_agent.errors import FalcnError, PictureError
from edge_agent.modelfile.manifest import Framing, Label
from edge_agent.modelfile.tables import NO_LABEL
from edge_agent.storage import StrPath
from trainer.arrays import Array, renumber
from trainer.encoding.negatives import generic_strangers
from trainer.encoding.photos import SECOND_LOOK_VIEWS, PhotoEncoder, views_for
from trainer.gallery.folder import OWN_FOLDER, Gallery, Photo, list_photos, read_strangers
from trainer.gallery.judgements import read_verdicts
from trainer.progress import Progress, track
from trainer.training.distillation import teacher_features
from trainer.training.examples import Examples
from trainer.training.framing import find_framing
from trainer.training.report import Skipped
from trainer.training.settings import Settings

_STRANGER_VIEWS = 10


@dataclass(frozen=True)
class TrainingData:
    """The encoded gallery and negatives, with the photos, labels and thumbnails behind them.

    `gallery` and `thumbnails` are in the order of `photos`, and the `own` ones in that of `own_strangers`.
    """

    photos: list[Photo]
    labels: list[Label]
    gallery: Examples
    thumbnails: list[bytes]
    framing: Framing
    generic: Examples
    own: Examples
    own_strangers: list[Photo]
    own_thumbnails: list[bytes]
    may_be_taught: Array
    """Which generic strangers are photos, and so may show something that this gallery teaches."""
    skipped: list[Skipped]

    def strangers(self, generic: Examples | None = None) -> Examples:
        """Give the user's strangers and then the generic ones, or the given part of them, each labelled by source."""
        generic = self.generic if generic is None else generic
        sources = np.concatenate([self.own.labels, generic.labels + len(self.own)])
        return Examples(np.concatenate([self.own.features, generic.features]), renumber(sources))


class _Encoded(NamedTuple):
    photos: list[Photo]
    features: Array
    surroundings: Array
    thumbnails: list[bytes]
    skipped: list[Skipped]


def load_training_data(
    folder: Path, gallery: Gallery, encoders: Sequence[Encoder], settings: Settings, progress: Progress
) -> TrainingData:
    """Augment and encode the gallery, the user's strangers and the generic ones. Unreadable photos are skipped."""
    own = [*_own_strangers(folder, settings.strangers), *gallery.strangers]
    gallery = replace(gallery, photos=sorted(gallery.photos, key=_content_key))
    if settings.strangers:  # the folder may lie inside the gallery
        inside = {photo.path.resolve() for photo in own}
        gallery = replace(gallery, photos=[photo for photo in gallery.photos if photo.path.resolve() not in inside])
        if not gallery.photos:
            raise FalcnError(f"every photo in {folder} is also among the strangers")
    framing = find_framing(gallery.photos)
    encoder = PhotoEncoder(encoders, settings.seed, cut_out=framing.backdrop is not None)

    generic = list(generic_strangers())
    encodings = encoder.pictures((stranger.picture for stranger in generic), _STRANGER_VIEWS)
    generic_features = np.array([e.features for e in track(encodings, "Encoding strangers", len(generic), progress)])
    width = generic_features.shape[2]
    strange = _encode(encoder, own, (_STRANGER_VIEWS, width), "Encoding your strangers", progress)
    known = _encode(encoder, gallery.photos, (views_for(len(gallery.photos)), width), "Encoding photos", progress)
    if not known.photos:
        raise FalcnError(f"no picture in {folder} can be read ({known.skipped[0].image}: {known.skipped[0].reason})")

    names = sorted({photo.label for photo in known.photos if photo.label})
    numbers: dict[str | None, int] = {None: NO_LABEL, **{name: number for number, name in enumerate(names)}}
    labels = np.array([numbers[photo.label] for photo in known.photos])
    # The user's strangers in one sub-folder are one thing, and in order of name they come in bursts.
    own_sources = [photo.label or f"/{i * 10 // len(strange.photos)}" for i, photo in enumerate(strange.photos)]
    verdicts = read_verdicts(folder, [photo.name for photo in known.photos])
    return TrainingData(
        photos=known.photos,
        labels=[Label(name, gallery.details.get(name, {})) for name in names],
        gallery=Examples(
            known.features, labels, teacher_features(known.photos, settings, progress), verdicts, known.surroundings
        ),
        thumbnails=known.thumbnails,
        framing=framing,
        generic=Examples(generic_features, renumber(np.array([stranger.source for stranger in generic]))),
        own=Examples(strange.features, renumber(np.array(own_sources))),
        own_strangers=strange.photos,
        own_thumbnails=strange.thumbnails,
        may_be_taught=np.array([stranger.is_photo for stranger in generic]),
        skipped=sorted(known.skipped, key=lambda skipped: skipped.image) + strange.skipped,
    )


def with_second_look(data: TrainingData, encoder: Encoder, seed: int, progress: Progress) -> TrainingData:
    """Give the data with its photos and the user's strangers encoded by the second look's network too."""
    photos = PhotoEncoder([encoder], seed)
    shape = SECOND_LOOK_VIEWS, FeatureExtractor([encoder]).spans[0].stop

    def looked_at(examples: Examples, listed: list[Photo]) -> Examples:
        seen = _encode(photos, listed, shape, "Taking a second look", progress)
        if seen.skipped:
            raise FalcnError(f"{seen.skipped[0].image} changed during training: {seen.skipped[0].reason}")
        return replace(examples, second=Examples(seen.features, examples.labels, surroundings=seen.surroundings))

    return replace(data, gallery=looked_at(data.gallery, data.photos), own=looked_at(data.own, data.own_strangers))


def _content_key(photo: Photo) -> tuple[int, float]:
    """Orders photos by a sample of their bytes, so that what is fitted does not depend on any name."""
    with suppress(OSError), photo.path.open("rb") as file:  # encoding it will say what is wrong
        size = file.seek(0, os.SEEK_END)
        file.seek(size // 2)
        return zlib.crc32(file.read(4096), size & 0xFFFFFFFF), photo.moment or 0
    return 0, 0


def _own_strangers(gallery: Path, given: StrPath | None) -> list[Photo]:
    kept = gallery / OWN_FOLDER / "strangers"
    folders = [kept] if kept.is_dir() and list_photos(kept) else []
    return [photo for folder in [*folders, *filter(None, [given])] for photo in read_strangers(folder)]


def _encode(
    encoder: PhotoEncoder, photos: list[Photo], shape: tuple[int, int], step: str, progress: Progress
) -> _Encoded:
    features = np.empty((len(photos), *shape), np.float16)
    surroundings = np.empty_like(features[:, 0])
    read: list[Photo] = []
    thumbnails, skipped = [], []
    encodings = encoder.files(photos, shape[0])
    for photo, encoding in zip(photos, track(encodings, step, len(photos), progress) if photos else (), strict=True):
        if isinstance(encoding, PictureError):
            skipped.append(Skipped(photo.name, str(encoding)))
        else:
            features[len(read)], surroundings[len(read)] = encoding.features, encoding.surroundings
            read.append(photo)
            thumbnails.append(encoding.thumbnail)
    return _Encoded(read, features[: len(read)], surroundings[: len(read)], thumbnails, skipped)
