"""Where "unknown" begins. Thresholds are log odds against a look-alike stranger's passing, as `priors` has them."""

from dataclasses import dataclass

import numpy as np

from edge_agent.modelfile.manifest import Scale
from edge_agent.results import logit
from trainer.arrays import Array
from trainer.encoding.augmentation import CLEAN_VIEWS
from trainer.training.scorers import Answers
from trainer.training.validation import Validation

LEAST_COSINE = 0.6
_PRIOR_KINDS, _UNMEASURED_PRIOR_KINDS = 40, 4
"""The prior counts as much as this many held-out kinds of thing. For encoders that it was not measured on, less."""
_UNRELATED_SHARE = 0.2
"""Of the false-match rate. A camera shows unrelated things far more often than look-alikes."""


@dataclass(frozen=True)
class Calibrator:
    """Takes a false-match rate, and gives the threshold's log odds and each label's raise."""

    validation: Validation
    own: Answers
    """For the user's strangers."""
    labels: int
    closed_set: bool
    measured: bool
    """Whether the prior holds for this encoder."""
    share: float = 1.0
    """Of the rate. Keypoints may take the rest."""

    def __call__(self, rate: float) -> tuple[float, Array]:
        odds = threshold_odds(self.validation, self.share * rate, closed_set=self.closed_set, measured=self.measured)
        return odds, label_raises(self.validation, self.own, self.labels, odds, self.share * rate)


def threshold_odds(validation: Validation, rate: float, *, closed_set: bool, measured: bool) -> float:
    """Give the threshold at which `rate` of look-alike strangers pass. In a closed set, only unrelated ones count.

    Held-out labels can show that look-alikes exist, but not that there are none, so they only ever raise the prior's.
    """
    if closed_set:
        return max(passed_by(validation.unrelated.odds, rate * _UNRELATED_SHARE), 0.0)
    odds, kinds = -logit(rate), validation.kinds
    if kinds:
        # Further from the tail than the rate, so that one pair of twins does not speak for forty labels.
        level = min(2 * rate, 0.5)
        excess = passed_by(validation.lookalikes.odds, level) + logit(level)
        odds += max(excess, 0) * kinds / (kinds + (_PRIOR_KINDS if measured else _UNMEASURED_PRIOR_KINDS))
    return odds


def label_raises(validation: Validation, own: Answers, labels: int, odds: float, rate: float) -> Array:
    """Give what each label adds to the threshold `odds`, so that unrelated strangers and the user's `own` keep to it.

    Only the labels that those strangers are taken for pay for them.
    """
    thresholds = np.full(labels, odds)
    for strangers, allowed in ((own, rate), (validation.unrelated, rate * _UNRELATED_SHARE)):
        reached = np.minimum(strangers.odds + 0.01, passed_by(strangers.odds, allowed))
        np.maximum.at(thresholds, strangers.labels, reached)
    return np.asarray(thresholds - odds)


def cosine_scale(stranger_cosines: list[Array], rate: float) -> Scale:
    """The scale for the nearest photo's cosine, given that of each view of each kind of stranger."""
    return Scale(max(LEAST_COSINE, *(passed_by(cosines, rate) for cosines in stranger_cosines)), 0.08)


def passed_by(evidence: Array, rate: float) -> float:
    """The evidence that at most `rate` of these photos x views pass, whether they are clean or spoiled."""
    kinds = (evidence[:, :CLEAN_VIEWS], evidence[:, CLEAN_VIEWS:])
    return max((float(np.quantile(kind, 1 - rate)) for kind in kinds if kind.size), default=0.0)
