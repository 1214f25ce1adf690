"""Cross-validation: how a model answers photos, labels and strangers that it was not fitted to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_agent.modelfile.tables import NO_LABEL
from trainer.arrays import Array, group_indices, renumber
from trainer.training.examples import Examples
from trainer.training.scorers import Scorers

FOLDS = 5
_MANY_LABELS = 10
"""With fewer, holding one out makes the others so much easier to tell apart that they need folds of their own."""
_QUERIES_PER_FOLD = 1000
_QUERIES_PER_HELD_OUT_LABEL = 16
"""So that one label with hundreds of photos does not set the threshold alone."""


class FoldPredictions(NamedTuple):
    """`Answers` for some photos, by number."""

    photos: Array
    labels: Array
    odds: Array


@dataclass(frozen=True)
class Validation:
    """Answers for new photos of known labels, for photos of held-out labels, and for held-out generic strangers."""

    known: FoldPredictions
    lookalikes: FoldPredictions
    unrelated: FoldPredictions
    kinds: int
    """How many labels were held out."""


class Fold(NamedTuple):
    """Masks of what a fold keeps from the fit: photos of known labels, whole labels' photos, and generic strangers."""

    known: Array
    held_out: Array
    strangers: Array


def cross_validate(
    gallery: Examples,
    shots: Array,
    generic: Examples,
    fit: Callable[[Examples, Examples], Scorers],
    seed: int = 0,
    track: Callable[[Sequence[Fold]], Iterable[Fold]] = iter,
) -> Validation:
    """Fit the scorers for each fold, and give their answers for the photos, labels and generic strangers held out.

    Photos of one of the `shots`, and strangers of one source, stay on one side of every fold.
    """
    rng = np.random.default_rng(seed)
    answers = []
    for fold in track(list(plan_folds(_by_first_photo(gallery.labels), shots, generic.labels, rng))):
        fitted = fit(gallery[~fold.known & ~fold.held_out], generic[~fold.strangers])
        held_out = rng.permutation(np.flatnonzero(fold.held_out))
        held_out = held_out[_rank_within_label(gallery.labels[held_out]) < _QUERIES_PER_HELD_OUT_LABEL]
        queries = (
            (gallery, rng.permutation(np.flatnonzero(fold.known))[:_QUERIES_PER_FOLD]),
            (gallery, held_out[:_QUERIES_PER_FOLD]),
            (generic, np.flatnonzero(fold.strangers)),
        )
        answers.append([FoldPredictions(photos, *fitted.answer(examples[photos])) for examples, photos in queries])
    known, lookalikes, unrelated = (
        FoldPredictions(*map(np.concatenate, zip(*kind, strict=True))) for kind in zip(*answers, strict=True)
    )
    return Validation(known, lookalikes, unrelated, kinds=len(set(gallery.labels[lookalikes.photos])))


def _by_first_photo(labels: Array) -> Array:
    """Number the labels anew in the order of their photos, so that their names do not decide the folds."""
    numbers = {NO_LABEL: NO_LABEL}
    return np.array([numbers.setdefault(label, len(numbers) - 1) for label in labels.tolist()])


def plan_folds(labels: Array, shots: Array, sources: Array, rng: np.random.Generator) -> Iterator[Fold]:
    """Yield the folds, from each photo's label and group of near-identical shots, and each stranger's source."""
    count = labels.max() + 1
    label_fold = np.where((labels != NO_LABEL) & (count > 1), rng.permutation(count)[labels] % FOLDS, -1)
    photo_fold = np.full(len(labels), -1)
    for photos in group_indices(labels + 1)[1:]:
        shot = renumber(shots[photos])
        if shot.max() > 0:  # a label with one shot has none to spare
            turn = rng.permutation(shot.max() + 1)[shot] + rng.integers(FOLDS - 1)
            after_own = (label_fold[photos] + 1 + turn % (FOLDS - 1)) % FOLDS
            photo_fold[photos] = after_own if count >= _MANY_LABELS else FOLDS + turn % (FOLDS - 1)
    used = np.setdiff1d([label_fold, photo_fold], [-1]).tolist()
    used += [2 * FOLDS + extra for extra in range(3 - len(used))]  # strangers need a few folds in any case
    source_fold = np.array(used)[renumber(sources) % len(used)]
    for fold in used:
        yield Fold(photo_fold == fold, label_fold == fold, source_fold == fold)


def _rank_within_label(labels: Array) -> Array:
    """For each item, how many with its label come before it."""
    turns = np.empty(len(labels), int)
    for items in group_indices(renumber(labels)):
        turns[items] = np.arange(len(items))
    return turns
