"""What many galleries show about look-alike strangers. A few labels could not tell, so every threshold starts here.

Less each label's offset, such a stranger's evidence follows about the same logistic distribution in any gallery.
`python -m benchmarks.accuracy projects` checks that.
"""

from dataclasses import dataclass, replace

import numpy as np

from edge_agent.modelfile.manifest import Scale
from edge_agent.recognition.prototypes import SECOND
from trainer.arrays import Array

_MOST_SURROUNDINGS = 0.35
"""Beyond this, a label is its surroundings, as a room or a texture is, and has no thing in the middle."""


@dataclass(frozen=True)
class Prior:
    """The distribution's `median` and `spread` for one look, and how that look's evidence and offsets are made."""

    median: float
    spread: float
    carry: float
    per_likeness: float
    """Where a label's photos are much alike, so are strangers that are photographed in the same way."""
    per_surroundings: float
    """And where the photos resemble their surroundings, so does whatever stands there."""
    likeness: tuple[float, float, float]
    """What is assumed of a single photo, the most that different photos reach, and where they are one burst."""

    def offsets(self, traits: Array) -> Array:
        """Give each label's offset, from the `traits` of its prototype."""
        photos, likeness, surroundings = traits.T
        single, most, burst = self.likeness
        # Photos that are nearly the same may be a burst, which says no more than one photo, or show a very rigid thing.
        likeness = np.where(photos > 1, np.interp(likeness, [0, most, burst], [0, most, (single + most) / 2]), single)
        return np.asarray(
            self.per_likeness * likeness + self.per_surroundings * surroundings.clip(0, _MOST_SURROUNDINGS)
        )

    def scale(self, traits: Array | None, odds: float = 0.0, raises: Array | float = 0.0) -> Scale:
        """Give the calibration that a stranger passes against these log `odds`, plus `raises` for each label."""
        offsets = self.spread * np.asarray(raises) + (0 if traits is None else self.offsets(traits))
        return Scale(round(self.median + self.spread * odds, 5), self.spread, offsets.round(5).tolist(), self.carry)


FIRST_LOOK = Prior(-0.064, 0.055, carry=0.1, per_likeness=0.25, per_surroundings=0.25, likeness=(0.4, 0.65, 0.9))
OTHER_ENCODERS = replace(FIRST_LOOK, spread=0.11, carry=0.4)
"""The prior was not measured on these. Weak features give poor prototypes, so the fitted head counts for more."""
SECOND_LOOK = Prior(-0.09, 0.07, carry=0.35, per_likeness=0.42, per_surroundings=0.0, likeness=(0.6, 0.8, 0.97))
LOOKS = (("", FIRST_LOOK), (SECOND, SECOND_LOOK))
"""The ending of each look's parts, and its prior."""
DOUBT = (0.0, 5.3)
"""The first look's log odds between which a second is taken: from what half of strangers reach to what 0.5% do."""


def doubt_for(first: Scale) -> tuple[float, float]:
    """Give `DOUBT` as margins over the threshold of this first look."""
    low, high = (round(FIRST_LOOK.median + FIRST_LOOK.spread * odds - first.threshold, 5) for odds in DOUBT)
    return low, high
