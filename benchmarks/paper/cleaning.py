"""RMSE and PSNR of the cleaning step, in levels of 255, against the photo before it was corrupted."""

from functools import partial

import cv2
import numpy as np

from benchmarks.paper.study import Study
from edge_agent.encoders import classic
from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import has_impulses, remove_impulses, restore_exposure
from trainer.encoding import faults

_PHOTOS, _STRENGTH = 60, 0.8
_NOISES = {"impulses": faults.impulses, "darkness": faults.darkness, "grain": faults.read_noise}


def _cleaned(picture: Image) -> Image:
    """`clean`, without its change of size."""
    return restore_exposure(remove_impulses(picture) if has_impulses(picture) else picture)


def errors(study: Study) -> None:
    # The reference is well exposed, or restoring a dim original would count as an error.
    originals = [restore_exposure(picture) for picture in study.pictures[:: -(-len(study.pictures) // _PHOTOS)]]

    def row(method, seed: int) -> list[float]:
        rng, figures = np.random.default_rng(seed), []
        for noise in _NOISES.values():
            squared = [np.mean((method(noise(p, _STRENGTH, rng)).astype(float) - p) ** 2) for p in originals]
            figures += [rmse := np.mean(squared) ** 0.5, 20 * np.log10(255 / rmse)]
        return figures

    methods = {
        "none": lambda picture: picture,
        "Gaussian filter": classic.blur,
        "median filter": lambda picture: cv2.medianBlur(picture, 3),
        "falcn's": _cleaned,
        "falcn's, then the Gaussian filter": lambda picture: classic.blur(_cleaned(picture)),
    }
    columns = {f"{noise}: {figure}": 1 for noise in _NOISES for figure in ("RMSE", "PSNR")}
    study.table("Cleaning", columns, {name: partial(row, method) for name, method in methods.items()})
