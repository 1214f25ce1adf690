"""A labelled folder, its encodings, and how tables are printed."""

import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from edge_agent.encoders import classic
from edge_agent.errors import FalcnError
from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import clean
from edge_agent.pictures.resizing import fit_within
from trainer.arrays import renumber
from trainer.encoding.augmentation import CLEAN_VIEWS, WORKING_SIDE, augment, corrupt
from trainer.encoding.faults import FAULTS
from trainer.encoding.negatives import generic_strangers
from trainer.gallery.folder import read_gallery
from trainer.training.examples import Examples

VIEWS = CLEAN_VIEWS + len(FAULTS) // 2


class Study:
    def __init__(self, folder: Path, seeds: Sequence[int], encoders: Sequence[str], noisy: bool) -> None:
        self.photos, self.seeds, self.encoders, self.noisy = read_gallery(folder).photos, seeds, encoders, noisy
        self.labels = renumber(np.array([photo.label or re.split(r"[_.]", photo.name)[0] for photo in self.photos]))
        self.count = int(self.labels.max()) + 1
        if not 1 < self.count <= len(self.labels) / 2:
            raise FalcnError(f"{folder} needs two labels or more, with two photos or more for each")
        self.pictures = [fit_within(photo.read(), WORKING_SIDE) for photo in self.photos]

    @cached_property
    def examples(self) -> tuple[Examples, Examples]:
        return self.encode(lambda view: clean(view, classic.SIZE))

    @cached_property
    def corrupted_photos(self) -> list[Path]:
        """A file for each photo, with one strong camera fault."""
        self._folder, rng = tempfile.TemporaryDirectory(), np.random.default_rng(0)
        paths = [Path(self._folder.name, f"{number}.png") for number in range(len(self.pictures))]
        for path, picture in zip(paths, self.pictures, strict=True):
            path.write_bytes(cv2.imencode(".png", corrupt(picture, rng.integers(len(FAULTS)), rng))[1])
        return paths

    def encode(self, prepare: Callable[[Image], Image]) -> tuple[Examples, Examples]:
        """The `classic` features of the same views each time, for the photos and for the generic strangers."""
        rng, strangers = np.random.default_rng(0), list(generic_strangers())[::2]

        def features(pictures: Iterable[Image]) -> np.ndarray:
            return np.array([[classic.encode(prepare(view)) for view in augment(p, VIEWS, rng)] for p in pictures])

        sources = renumber(np.array([stranger.source for stranger in strangers]))
        return Examples(features(self.pictures), self.labels), Examples(features(s.picture for s in strangers), sources)

    def table(self, title: str, columns: dict[str, int], rows: dict[str, Callable[[int], Sequence[float]]]) -> None:
        """`columns` gives each one's decimals. A row takes a seed."""
        print(f"| {title} | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
        for name, row in rows.items():
            runs = np.array([row(seed) for seed in self.seeds]).T
            cells = (_cell(values, decimals) for values, decimals in zip(runs, columns.values(), strict=True))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
        print()


def _cell(values: np.ndarray, decimals: int) -> str:
    spread = round(float(values.std()), decimals)
    return f"{values.mean():.{decimals}f}" + (f" ± {spread:.{decimals}f}" if spread else "")
