"""Training, from start to end."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
from threadpoolctl import threadpool_limits

from edge_agent.encoders import Encoder
from edge_agent.errors import FalcnError
from edge_agent.storage import StrPath
from trainer.gallery.folder import Photo, read_gallery
from trainer.graphs.backbone import backbone_encoder
from trainer.graphs.encoders.loading import load_encoders
from trainer.presets import PRESETS
from trainer.progress import Progress, silent
from trainer.training.data import TrainingData, load_training_data, with_second_look
from trainer.training.fitting import fit_model
from trainer.training.locating.cropping import crop_to_things
from trainer.training.report import Report
from trainer.training.retraining import check_enrolled
from trainer.training.saving import check_target, save_model
from trainer.training.settings import Settings
from trainer.training.states.training import train_states

_MANY_PHOTOS = 500
"""Below this the matrices gain little from threads, whose spinning costs ten times the time on a busy computer."""


def train(
    gallery: StrPath,
    output: StrPath,
    settings: Settings | None = None,
    progress: Progress = silent,
) -> Report:
    """Train on the folder `gallery`, write the model to `output`, and give the report of how well it should do.

    An earlier model at `output` stays until the new one works. One with enrolled photos that the gallery lacks is
    replaced only with `Settings(drop_enrolled=True)`. What a user can mend raises `FalcnError`.
    """
    settings = settings or Settings()
    check_target(Path(output))
    listing = read_gallery(Path(gallery), settings.labels)
    if not settings.drop_enrolled:
        check_enrolled(Path(output), Path(gallery), listing.photos)
    listing = listing.with_strangers_apart(settings.keep_labels)
    if not listing.photos:
        label = listing.strangers[0].label
        raise FalcnError(f"{gallery} holds only strangers: add things to learn, or give --keep-label {label}")
    if settings.vote and not any(photo.label for photo in listing.photos):
        raise FalcnError("a vote is about labels, and this gallery has none: leave out --vote")
    preset, has_labels = PRESETS[settings.preset], any(photo.label for photo in listing.photos)
    encoders = load_encoders(settings.encoders or preset.encoders_for(has_labels), settings.weights)
    if settings.vote and (not settings.encoders or len(encoders) < 2):
        raise FalcnError("a vote needs two or more different encoders, and is best with three")
    data = load_training_data(Path(gallery), listing, encoders, settings, progress)
    skipped = data.skipped
    if states := train_states(data, encoders, settings, progress):
        settings = replace(settings, keypoints="never")
    elif photos := _cropped(data, encoders):
        data = load_training_data(Path(gallery), replace(listing, photos=photos), encoders, settings, progress)
        data = replace(data, skipped=[*skipped, *(one for one in data.skipped if one not in skipped)])
    second = None
    if preset.second_look and data.labels and not (states or settings.encoders):
        progress("Fetching the larger network", 0, 1)
        [second] = load_encoders([preset.second_look], settings.weights)
        progress("Fetching the larger network", 1, 1)
        data = with_second_look(data, second, settings.seed, progress)
    with threadpool_limits(1 if len(data.photos) < _MANY_PHOTOS else None):
        model = fit_model(data, encoders, second, settings, progress)
    named = sorted({photo.label for photo in listing.strangers if photo.label})
    model = replace(model, report=msgspec.structs.replace(model.report, stranger_labels=named))
    if states:
        names = [label.name for label in data.labels]
        model = replace(model, report=states.amend(model.report, names), state_parts=states.parts)
    if not settings.drop_enrolled:  # something may have been enrolled meanwhile
        check_enrolled(Path(output), Path(gallery), data.photos + listing.strangers)
    save_model(Path(output), encoders, data, model, settings, progress)
    return model.report


def _cropped(data: TrainingData, encoders: Sequence[Encoder]) -> list[Photo] | None:
    """The photos cropped to their things, if those are small and a locator will find them in other pictures."""
    can_locate = data.labels and backbone_encoder(encoders)
    is_large = data.framing.backdrop and data.framing.fill > 0.5
    return crop_to_things(data.photos) if can_locate and not is_large else None
