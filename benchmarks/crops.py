"""As many distinct, real pictures as a benchmark needs: random crops of the photos in a folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from edge_agent.encoders import FeatureExtractor
from edge_agent.pictures import Image
from edge_agent.pictures.files import read_picture
from edge_agent.pictures.resizing import fit_within
from trainer.encoding.photos import PhotoEncoder
from trainer.estimators.projection import InvariantProjection
from trainer.graphs.encoders.loading import load_encoders
from trainer.parallel import parallel_map
from trainer.presets import PRESETS

SIDE = 160
_FITTED_ON, _VIEWS = 1500, 6


def crops_of(photo: Path, count: int, seed: int) -> Iterator[Image]:
    """Parts of a fifth to four fifths of the photo's width and height, mirrored half of the time."""
    picture, rng = fit_within(read_picture(photo), 480), np.random.default_rng(seed)
    for _ in range(count):
        size = np.maximum(picture.shape[:2] * rng.uniform(0.2, 0.8, 2), 1).astype(int)
        top, left = rng.integers(0, picture.shape[:2] - size + 1)
        crop = cv2.resize(picture[top : top + size[0], left : left + size[1]], (SIDE, SIDE))
        yield cv2.flip(crop, 1) if rng.random() < 0.5 else crop


def crops(photos: Sequence[Path], count: int) -> Iterator[Image]:
    """`count` crops, spread evenly over the photos."""
    for number, share in enumerate(_shares(count, len(photos))):
        if share:
            yield from crops_of(photos[number], share, number)


class Embedder:
    """A preset's network under a projection that is fitted, as training does it, to crops of these photos."""

    def __init__(self, photos: Sequence[Path], preset: str) -> None:
        encoders = load_encoders(PRESETS[preset].encoders_for(has_labels=False))
        self._features = FeatureExtractor(encoders)
        views = [e.features for e in PhotoEncoder(encoders).pictures(crops(photos, _FITTED_ON), _VIEWS)]
        each = np.arange(len(views))
        self._projection = InvariantProjection().fit(np.vstack(views), each, each.repeat(_VIEWS), np.ones(len(each)))

    def __call__(self, photos: Sequence[Path], count: int) -> np.ndarray:
        def embed(job: tuple[int, int]) -> np.ndarray:
            number, share = job
            return self._projection.transform([*map(self._features, crops_of(photos[number], share, number))])

        jobs = [job for job in enumerate(_shares(count, len(photos))) if job[1]]
        return np.vstack(list(parallel_map(embed, jobs)), dtype=np.float32)


def _shares(count: int, photos: int) -> list[int]:
    return np.diff(np.linspace(0, count, photos + 1).round().astype(int)).tolist()
