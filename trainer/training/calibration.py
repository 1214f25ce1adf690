"""Where "unknown" begins."""

import numpy as np

from edge_agent.modelfile.manifest import Scale
from trainer.arrays import Array
from trainer.encoding.augmentation import CLEAN_VIEWS
from trainer.training.report import FEW_LABELS
from trainer.training.validation import FOLDS, Validation

LEAST_EVIDENCE = 0.16
"""The generic strangers are too few to stand for the whole world, so no threshold is lower than this."""
LEAST_CLOSED_EVIDENCE = 0.08
LEAST_COSINE = 0.6
_STRICT_RATE = 0.02
_MOST_WITH_FEW_LABELS = 0.3
"""Without its only rival, a label learns no difference and takes that rival for itself. Trusting such a fold would
leave two similar things unknown for ever, so it counts only up to here, unless the user asks for a strict rate."""
_SHARE_OF_KNOWN = 0.35
"""Where nearly all held-out photos score high, the threshold rises to this share of their evidence at no cost."""


def label_scale(validation: Validation, own_strangers: int, rate: float, closed_set: bool) -> Scale:
    """The scale for the RBF network's evidence. The user's strangers are the first `own_strangers`.

    Every kind of stranger must keep to the false-match rate. In a closed set, held-out labels are not one of them.
    """
    strangers = validation.strangers
    own = strangers.photos < own_strangers
    limits = [passed_by(strangers.evidence[own], rate), passed_by(strangers.evidence[~own], rate)]
    if closed_set:
        limits.append(LEAST_CLOSED_EVIDENCE)
    else:
        limits += [LEAST_EVIDENCE, _held_out_limit(validation, rate)]
        if len(validation.known.photos):
            limits.append(_SHARE_OF_KNOWN * float(np.quantile(validation.known.evidence, 0.1)))
    threshold = max(limits)
    return Scale(threshold, min(threshold / 3, 0.12))


def _held_out_limit(validation: Validation, rate: float) -> float:
    # A fold lacks some of the labels, and so some of a stranger's chances to be taken for one.
    limit = passed_by(validation.held_out.evidence, rate * (1 - 1 / FOLDS))
    if validation.labels <= FEW_LABELS and rate > _STRICT_RATE:
        return min(limit, _MOST_WITH_FEW_LABELS)
    return limit


def cosine_scale(stranger_cosines: list[Array], rate: float) -> Scale:
    """The scale for the nearest photo's cosine, given that of each view of each kind of stranger."""
    return Scale(max(LEAST_COSINE, *(passed_by(cosines, rate) for cosines in stranger_cosines)), 0.08)


def passed_by(evidence: Array, rate: float) -> float:
    """The evidence that at most `rate` of these photos x views pass, whether they are clean or spoiled."""
    kinds = (evidence[:, :CLEAN_VIEWS], evidence[:, CLEAN_VIEWS:])
    return max((float(np.quantile(kind, 1 - rate)) for kind in kinds if kind.size), default=0.0)
