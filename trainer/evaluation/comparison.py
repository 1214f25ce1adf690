"""Comparing a model with an earlier one, photo by photo."""

from collections.abc import Collection, Sequence

import numpy as np

from edge_agent.recognition.recognizer import Recognizer
from edge_agent.results import Result
from trainer.evaluation.results import Comparison, Flip
from trainer.gallery.folder import Photo
from trainer.parallel import parallel_map
from trainer.progress import Progress, track
from trainer.training.report import Rates, share


def compare(
    earlier: Recognizer, answers: Sequence[tuple[Photo, Result]], labels: Collection[str], progress: Progress
) -> Comparison:
    """Have the earlier model answer the photos that a model with these `labels` has given `answers` for.

    Both are held to the same truth, so a label that only one of them has counts against the other.
    """
    asked = parallel_map(lambda answer: earlier.recognize(answer[0].read(), top=1), answers)
    results = list(track(asked, "Trying the earlier model", len(answers), progress))
    taught = {*labels, *earlier.labels}
    flips = [
        Flip(photo.name, photo.label if photo.label in taught else None, old.label, new.label, old.score, new.score)
        for (photo, new), old in zip(answers, results, strict=True)
    ]
    known = [(flip, old) for flip, old in zip(flips, results, strict=True) if flip.label]
    hits = (
        [flip.label in [candidate.label for candidate in old.candidates] for flip, old in known],
        [flip.before == flip.label for flip, _ in known],
        [flip.before not in (None, flip.label) for flip, _ in known],
        [flip.before is not None for flip in flips if not flip.label],
    )
    flips.sort(key=lambda flip: -abs(flip.score_after - flip.score_before))
    return Comparison(
        earlier.model_id,
        Rates(*(share(np.array(each)) for each in hits)),
        better=[flip for flip in flips if flip.before != flip.label == flip.after],
        worse=[flip for flip in flips if flip.before == flip.label != flip.after],
    )
