"""Evaluating a model on the user's own test photos, clean and under each camera fault."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_agent.errors import FalcnError, PictureError
from edge_agent.pictures.resizing import fit_within
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.results import THRESHOLD, Result
from edge_agent.storage import StrPath
from trainer.arrays import Array, renumber
from trainer.encoding.augmentation import WORKING_SIDE
from trainer.encoding.faults import FAULTS
from trainer.encoding.photos import thumbnail
from trainer.evaluation.comparison import compare
from trainer.evaluation.page import check_page, write_page
from trainer.evaluation.results import Evaluation, Mistake, TradeOff
from trainer.gallery.folder import Photo, read_gallery, read_strangers
from trainer.parallel import parallel_map
from trainer.progress import Progress, silent, track
from trainer.training.report import NO_GUESS, Predictions, Report, Skipped, duplicates, share
from trainer.training.thumbnails import digest_of, learnt_photos

__all__ = ["Evaluation", "evaluate"]

STRENGTHS = (0.33, 0.67, 1.0)
_MOST_CORRUPTED = 200
"""Of known photos, and of strangers. Each costs a frame for every fault and strength."""
_MOST_MISTAKES = 24
_THRESHOLDS = np.linspace(0.05, 0.95, 19).round(2).tolist()


class _Tried(NamedTuple):
    photo: Photo
    thumbnail: bytes
    clean: Result
    guesses: list[str | None]
    scores: list[float]


def evaluate(
    model: StrPath,
    folder: StrPath,
    labels: StrPath | None = None,
    strangers: StrPath | None = None,
    html: StrPath | None = None,
    progress: Progress = silent,
    against: StrPath | None = None,
) -> Evaluation:
    """Test the model on the photos in `folder`, which is laid out like a gallery, and give the figures.

    `labels` is as for training. The photos in `strangers`, and those of labels that the model lacks, should be unknown.
    With `html`, a page with plots and the worst mistakes is written there too. `against` is an earlier
    model file to compare with.
    """
    model, folder = Path(model), Path(folder)
    if html:
        check_page(Path(html))
    recognizer, earlier = Recognizer.load(model), Recognizer.load(against) if against else None
    if not recognizer.labels:
        raise FalcnError(f"{model} has no labels, so there are no right answers to count: try falcn query --sheet")
    numbers: dict[str | None, int] = {label: number for number, label in enumerate(recognizer.labels)}
    others = [replace(photo, label=None) for photo in read_strangers(strangers)] if strangers else []
    inside = {photo.path.resolve() for photo in others}  # their folder may lie among the test photos
    listed = [photo for photo in read_gallery(folder, labels).photos if photo.path.resolve() not in inside]
    photos = [photo for photo in listed if photo.label]
    unlabeled = len(listed) - len(photos)
    photos += others
    if not photos:
        raise FalcnError(f"no photo in {folder} has a label: sort them into folders as in the gallery")

    tried, skipped = _try_all(recognizer, photos, np.array([photo.label in numbers for photo in photos]), progress)
    models = [model, Path(against)] if against else [model]
    trained_on = {digest for path in models for digest in learnt_photos(path)}
    in_gallery = [one.photo.name for one in tried if digest_of(one.thumbnail) in trained_on]
    tried = [one for one in tried if digest_of(one.thumbnail) not in trained_on]
    if not tried:
        cause = (
            f"is in the gallery of {' or '.join(map(str, models))}: test on other photos"
            if in_gallery
            else "is unreadable"
        )
        raise FalcnError(f"every photo in {folder} {cause}")

    corrupted = [one for one in tried if len(one.scores) > 1]
    clean, noisy = _predictions(tried, numbers, 1), _predictions(corrupted, numbers, 1 + len(FAULTS) * len(STRENGTHS))
    report = Report(
        photos=len(clean.truth),
        labels=len(set(clean.truth)),
        clean=clean.clean(),
        noisy=noisy.noisy(),
        confusions=clean.confusions(recognizer.labels),
        suspects=noisy.suspects(recognizer.labels),
        duplicates=duplicates(
            [one.photo.name for one in tried], renumber(np.array([digest_of(one.thumbnail) for one in tried]))
        ),
        skipped=skipped,
        unlabeled=unlabeled,
    )
    mistakes, answers = _mistakes(tried, numbers), [(one.photo, one.clean) for one in tried]
    evaluation = Evaluation(
        model=recognizer.model_id,
        report=report,
        strangers=len(clean.stranger_scores),
        untaught=sorted({photo.label for photo in photos if photo.label and photo.label not in numbers}),
        in_gallery=in_gallery,
        strengths=list(STRENGTHS),
        by_fault=_by_fault(noisy),
        trade_off=[_trade_off(clean, noisy, threshold) for threshold in _THRESHOLDS],
        mistakes=mistakes,
        against=compare(earlier, answers, recognizer.labels, progress) if earlier else None,
    )
    if html:
        write_page(Path(html), evaluation, {one.photo.name: one.thumbnail for one in tried}, model)
    return evaluation


def _try_all(
    recognizer: Recognizer, photos: list[Photo], known: Array, progress: Progress
) -> tuple[list[_Tried], list[Skipped]]:
    order = np.random.default_rng(0).permutation(len(photos))
    to_corrupt = {*order[known[order]][:_MOST_CORRUPTED], *order[~known[order]][:_MOST_CORRUPTED]}

    def attempt(number: int) -> _Tried | Skipped:
        try:
            picture = photos[number].read()
        except PictureError as error:
            return Skipped(photos[number].name, str(error))
        results = [recognizer.recognize(picture, top=1)]
        if number in to_corrupt:
            small, rng = fit_within(picture, WORKING_SIDE), np.random.default_rng(number)
            results += [recognizer.recognize(fault(small, s, rng), top=1) for fault in FAULTS for s in STRENGTHS]
        guesses = [result.candidates[0].label if result.candidates else None for result in results]
        return _Tried(photos[number], thumbnail(picture), results[0], guesses, [result.score for result in results])

    outcomes = list(track(parallel_map(attempt, range(len(photos))), "Trying photos", len(photos), progress))
    return [one for one in outcomes if isinstance(one, _Tried)], [one for one in outcomes if isinstance(one, Skipped)]


def _predictions(tried: list[_Tried], numbers: dict[str | None, int], views: int) -> Predictions:
    known = [one for one in tried if one.photo.label in numbers]
    return Predictions(
        [one.photo.name for one in known],
        np.array([numbers[one.photo.label] for one in known], int),
        np.reshape([[numbers.get(guess, NO_GUESS) for guess in one.guesses[:views]] for one in known], (-1, views)),
        np.reshape([one.scores[:views] for one in known], (-1, views)),
        np.reshape([one.scores[:views] for one in tried if one.photo.label not in numbers], (-1, views)),
        THRESHOLD,
        first_noisy=1,
    )


def _by_fault(noisy: Predictions) -> dict[str, list[float | None]]:
    right = [share(column == noisy.truth) for column in noisy.guesses.T]
    each = len(STRENGTHS)
    return {fault.__name__: [right[0], *right[1 + i * each :][:each]] for i, fault in enumerate(FAULTS)}


def _trade_off(clean: Predictions, noisy: Predictions, threshold: float) -> TradeOff:
    first, second = clean._replace(threshold=threshold).clean(), noisy._replace(threshold=threshold).noisy()
    return TradeOff(threshold, first.named, second.named, first.fooled, second.fooled)


def _mistakes(tried: list[_Tried], numbers: dict[str | None, int]) -> list[Mistake]:
    """The most confident first."""
    found = []
    for photo, _, result, (guess, *_), _ in tried:
        known = photo.label in numbers
        if guess and guess != photo.label and (known or result.label):
            label = photo.label if known else None
            found.append(Mistake(photo.name, label, guess, result.score, result.neighbors[0].image))
    return sorted(found, key=lambda mistake: -mistake.score)[:_MOST_MISTAKES]
