"""Background augmentation: cutting a thing out of its plain backdrop, and pasting it on other scenery."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge_agent.pictures import Image
from edge_agent.pictures.backdrop import find_backdrop, foreground_mask
from edge_agent.pictures.masks import Mask, connected_regions
from trainer.encoding.negatives import scenery

_LEAST_SHARE, _MAIN_SHARE = 0.03, 0.9


class Cutout(NamedTuple):
    """A photo, the mask of its thing, and the BGR colour of its backdrop."""

    photo: Image
    mask: Mask
    backdrop: tuple[int, int, int]

    @classmethod
    def of(cls, photo: Image) -> "Cutout | None":
        """Segment a photo. Gives None unless it shows one solid thing, of some size, on a plain backdrop."""
        if not (backdrop := find_backdrop(photo)) or not (
            regions := connected_regions(things := foreground_mask(photo, backdrop))
        ):
            return None
        main = regions[0].mask
        solid = np.count_nonzero(main) >= max(_LEAST_SHARE * main.size, _MAIN_SHARE * np.count_nonzero(things))
        return cls(photo, main, backdrop.color) if solid else None

    def on_random_background(self, rng: Generator) -> Image:
        """Paste the thing on random scenery. Half of the time, cut it out again as roughly as the agent does."""
        size = np.array(self.mask.shape[::-1])
        rough = rng.random() < 0.5
        zoom = rng.uniform(0.85, 1.05) if rough else rng.uniform(0.65, 1)
        move = cv2.getRotationMatrix2D((size / 2).tolist(), rng.normal(0, 5), zoom)
        move[:, 2] += rng.uniform(-1, 1, 2) * size * abs(1 - zoom) / 2
        thing, mask = (cv2.warpAffine(part, move, size.tolist()) for part in (self.photo, self.mask))
        ground = cv2.resize(scenery()[rng.integers(len(scenery()))], size.tolist())
        picture = _over(np.asarray(thing), np.asarray(ground), np.asarray(mask))
        if not rough:
            return picture
        wobble = cv2.resize(rng.uniform(20, 190, (5, 5)).astype(np.uint8), size.tolist(), interpolation=cv2.INTER_CUBIC)
        kept = cv2.compare(cv2.blur(mask, (size // 9 + 1).tolist()), wobble, cv2.CMP_GT)
        return _over(picture, np.full_like(picture, self.backdrop), np.asarray(cv2.blur(kept, (3, 3))))


def _over(front: Image, back: Image, mask: Mask) -> Image:
    share = mask.astype(np.float32) / 255
    return np.asarray(cv2.blendLinear(front, back, share, 1 - share))
