"""Changed regions of a fixed view: what the locator has missed, what stands in for one, and what `unknown` reports."""

from collections.abc import Sequence

import numpy as np

from edge_agent.pictures import Image
from edge_agent.pictures.boxes import crop
from edge_agent.pictures.masks import Region
from edge_agent.results import Box
from edge_agent.video.background import SIDE, BackgroundModel
from edge_agent.video.change import Cells
from edge_agent.video.thresholds import ABSORB_AFTER


class ForegroundDetector:
    """Finds what stands in front of the background that it has learnt, starting with the first frame."""

    def __init__(self) -> None:
        self.resting: list[Region] = []
        """The regions of the last still picture in which nothing has changed since."""
        self._background: BackgroundModel | None = None
        self._moved_at = np.zeros((SIDE, SIDE))
        self._regions: list[Region] = []
        self._was_changing = False

    def detect(self, image: Image, time: float, changed: Cells, named: Sequence[Box], *, always: bool) -> list[Region]:
        """Give the foreground's regions: `always`, or else only when the picture has just come to rest.

        What lies still becomes background, unless it is in a `named` box.
        """
        is_changing = bool(changed.any())
        has_settled, self._was_changing = self._was_changing and not is_changing, is_changing
        self._background = self._background or BackgroundModel(image)
        is_due = has_settled or (always and bool(is_changing or self._regions))
        regions = self._compare(self._background, image, time, named) if is_due else []
        self.resting = regions if has_settled else [r for r in self.resting if not crop(changed, r.box).any()]
        return regions

    def _compare(self, background: BackgroundModel, image: Image, time: float, named: Sequence[Box]) -> list[Region]:
        spared = np.zeros((SIDE, SIDE), np.uint8)
        regions, self._regions = background.compare(image), []
        self._moved_at[background.motion] = time
        for box in named:
            crop(spared, box)[:] = 255
        for region in regions:
            if background.is_vacated(region) or background.is_relit(region):
                background.absorb(region, sparing=np.zeros_like(spared))
                continue
            self._regions.append(region)
            moved_at = self._moved_at[(region.mask & ~spared) > 0]
            if moved_at.size and np.quantile(moved_at, 0.95) < time - ABSORB_AFTER:
                background.absorb(region, sparing=spared)
        return self._regions
