"""Distillation: a larger teacher network says which unlabelled photos belong together. It stays on the workstation."""

import numpy as np

from edge_agent.errors import FalcnError, PictureError
from trainer.arrays import Array
from trainer.encoding.photos import PhotoEncoder
from trainer.gallery.folder import Photo
from trainer.graphs.encoders.loading import load_encoders
from trainer.presets import TEACHER
from trainer.progress import Progress, track
from trainer.training.settings import Settings

LEAST_UNLABELED = 100
"""Among fewer photos, the nearest are too often of another kind."""


def teacher_features(photos: list[Photo], settings: Settings, progress: Progress) -> Array | None:
    """Encode the photos with the teacher, as photos x features.

    Gives None if too few photos lack a label, or if the user chose the encoders.
    """
    if settings.encoders or sum(photo.label is None for photo in photos) < LEAST_UNLABELED:
        return None
    encodings = PhotoEncoder(load_encoders([TEACHER], settings.weights)).files(photos, 1)
    features = []
    for photo, encoding in zip(photos, track(encodings, "Grouping photos", len(photos), progress), strict=True):
        if isinstance(encoding, PictureError):
            raise FalcnError(f"{photo.name} changed during training: {encoding}")
        features.append(encoding.features[0])
    return np.array(features)
