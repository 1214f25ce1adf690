"""From a gallery to a model file.

>>> report = train("gallery", "shop.falcn", Settings(preset="fast"))
"""

from os import PathLike
from pathlib import Path

from threadpoolctl import threadpool_limits

from edge_agent.errors import FalcnError
from trainer.encoding.presets import PRESETS, load_encoders
from trainer.gallery.folder import read_gallery
from trainer.progress import Progress, silent
from trainer.reports.findings import Report
from trainer.training.fitting import fit_model
from trainer.training.material import gather
from trainer.training.saving import check_target, save_model
from trainer.training.settings import Settings

__all__ = ["Settings", "train"]

_MANY_PHOTOS = 500
"""Below this the matrices gain little from threads, whose spinning costs ten times the time on a busy computer."""


def train(
    gallery: str | PathLike[str],
    output: str | PathLike[str],
    settings: Settings | None = None,
    progress: Progress = silent,
) -> Report:
    """Train on a folder of photos and write the model. An earlier model at `output` stays until the new one works."""
    settings = settings or Settings()
    check_target(Path(output))
    listing = read_gallery(Path(gallery), settings.labels)
    if settings.vote and not any(photo.label for photo in listing.photos):
        raise FalcnError("a vote is about labels, and this gallery has none: leave out --vote")
    encoders = load_encoders(settings.encoders or PRESETS[settings.preset], settings.weights)
    if settings.vote and (not settings.encoders or len(encoders) < 2):
        raise FalcnError("a vote needs two or more different encoders, and is best with three")
    material = gather(Path(gallery), listing, encoders, settings, progress)
    with threadpool_limits(1 if len(material.photos) < _MANY_PHOTOS else None):
        model = fit_model(material, encoders, settings, progress)
    save_model(Path(output), encoders, material, model, settings.runtime, progress)
    return model.report
