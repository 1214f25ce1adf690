"""Relevance feedback as must-link and cannot-link constraints between photos."""

import numpy as np
from scipy import sparse

from edge_agent.modelfile.tables import NO_LABEL
from trainer.arrays import Array


def apply_judgements(positives: Array, verdicts: sparse.csr_array | None, labels: Array) -> Array:
    """Give `positives`, which lists for each photo the numbers of some of its kind, corrected by the user's verdicts.

    `verdicts` is photos x searches, with 1 for relevant and -1 for irrelevant. Photos that were relevant to the same
    search move to the front of each other's rows, unless their labels differ. Those that a search told apart leave.
    """
    if verdicts is None:
        return positives
    positives, rng = positives.copy(), np.random.default_rng(0)
    judged = np.unique(verdicts.nonzero()[0])
    signs = verdicts[judged].astype(np.float32)
    liked = signs.maximum(0)
    for row, photo in enumerate(judged):
        # Two photos that were both irrelevant to a search need not be alike, so each pair has a relevant one.
        own = signs[[row]].toarray()[0]
        votes = signs @ own.clip(min=0) + liked @ own.clip(max=0)
        allowed = (labels[judged] == labels[photo]) | (np.minimum(labels[judged], labels[photo]) == NO_LABEL)
        alike = rng.permutation(judged[(votes > 0) & allowed & (judged != photo)])
        rest = positives[photo][~np.isin(positives[photo], np.concatenate([alike, judged[votes < 0]]))]
        positives[photo] = np.concatenate([alike, rest, np.full(positives.shape[1], photo)])[: positives.shape[1]]
    return positives
