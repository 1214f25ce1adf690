"""The FALCN paper's preprocessing, drawn stage by stage with the code that the agent runs."""

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image as Pillow

from edge_agent.encoders import classic
from edge_agent.pictures import Image, backdrop, cleaning
from edge_agent.pictures.resizing import fit_within
from trainer.arrays import Array
from trainer.drawing import scaled, stacked, tile
from trainer.segmenting.objects import find_man_made_objects, rim

SIDE = 320
_COLUMNS = 4
_RED = (0, 0, 255)


class Stage(NamedTuple):
    """One step of preprocessing: its title, a caption of what it found, and its picture."""

    title: str
    finding: str
    picture: Image


def stages_of(frame: Image) -> list[Stage]:
    """Preprocess a frame, and give each stage at up to `SIDE` pixels. The last is the square that `classic` encodes."""
    noisy, seen = cleaning.has_impulses(frame), fit_within(frame, SIDE)
    if noisy:  # averaging would smear the impulses
        seen = np.asarray(cv2.resize(frame, seen.shape[1::-1], interpolation=cv2.INTER_NEAREST))
    denoised = cleaning.remove_impulses(seen) if noisy else seen
    impulses = (denoised != seen).any(axis=-1)
    bright = cleaning.restore_exposure(denoised)
    smooth = classic.blur(bright)
    foreground, by_what = _otsu(bright)
    made = find_man_made_objects(smooth)
    square = cleaning.clean(frame, classic.SIZE)
    gain = (bright.mean() + 1e-9) / (denoised.mean() + 1e-9)
    return [
        Stage("Picture", "{} x {} pixels as read".format(*frame.shape[1::-1]), seen),
        Stage(
            "Noisy pixels", f"{impulses.mean():.1%} of all" if noisy else "too few to remove", _marked(seen, impulses)
        ),
        Stage("Noise removed", "each replaced by the median around it" if noisy else "unchanged", denoised),
        Stage("Brightness compensated", f"gain {gain:.2f}", bright),
        Stage("Gaussian filter", "3 x 3 pixels", smooth),
        Stage("Otsu foreground", f"{foreground.mean():.0%}, by {by_what}", _only(bright, foreground)),
        Stage("Man-made objects", f"{made.mean():.0%}; the rest is natural background", _only(bright, made)),
        Stage("What is encoded", f"{classic.SIZE} x {classic.SIZE} pixels for classic", square),
    ]


def draw(stages: list[Stage]) -> Pillow.Image:
    """Draw the stages in rows on one picture, each over its caption."""
    pictures = [scaled(stage.picture, SIDE, cv2.INTER_NEAREST) for stage in stages]
    rows = []
    for first in range(0, len(stages), _COLUMNS):
        row = range(first, first + _COLUMNS)
        room = max(len(pictures[n]) for n in row), SIDE
        rows.append(np.hstack([tile(pictures[n], room, f"{n + 1}. {stages[n].title}", stages[n].finding) for n in row]))
    return stacked(rows)


def _otsu(picture: Image) -> tuple[Array, str]:
    """Before a plain backdrop, the agent's split. Elsewhere the grey levels', with most of the rim as background."""
    if plain := backdrop.find_backdrop(picture):
        return backdrop.foreground_mask(picture, plain) > 0, "distance from the backdrop"
    bright = cv2.threshold(cv2.cvtColor(classic.blur(picture), cv2.COLOR_BGR2GRAY), 0, 1, cv2.THRESH_OTSU)[1] > 0
    return bright ^ (bright[rim(bright.shape)].mean() > 0.5), "grey level"


def _marked(picture: Image, where: Array) -> Image:
    return np.where(where[..., None], _RED, picture // 2).astype(np.uint8)


def _only(picture: Image, where: Array) -> Image:
    """The rest fades into a chequer, which no dark or pale thing can be taken for."""
    chequer = np.asarray(170 + 30 * ((np.indices(where.shape) // 8).sum(axis=0) % 2))
    return np.where(where[..., None], picture, chequer[..., None] + picture // 6).astype(np.uint8)
