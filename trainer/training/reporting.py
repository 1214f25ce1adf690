"""What training tells the user: flaws in the gallery, and what cross-validation leads it to expect."""

import math
from collections.abc import Sequence

import msgspec
from scipy.special import expit

from edge_agent.modelfile.tables import NO_LABEL
from edge_agent.results import THRESHOLD, logit, sigmoid
from trainer.arrays import Array, group_indices
from trainer.encoding.augmentation import CLEAN_VIEWS
from trainer.gallery.folder import Photo
from trainer.training.calibration import Calibrator
from trainer.training.data import TrainingData
from trainer.training.duplicates import NearDuplicates
from trainer.training.report import (
    ENOUGH_KINDS,
    FEW_PHOTOS,
    MOST_LISTED,
    Expectation,
    Predictions,
    Report,
    Tradeoff,
    duplicates,
    share,
)
from trainer.training.settings import Settings

_OTHER_RATES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
_WORST_ODDS = 3.5
"""Nine galleries in ten stay under this multiple of the rate's odds. Many meet no look-alike at all."""


def initial_report(data: TrainingData, near_duplicates: NearDuplicates, settings: Settings) -> Report:
    """Give the report of the gallery's counts and flaws, without any figures from cross-validation."""
    return Report(
        photos=len(data.gallery),
        labels=len(data.labels),
        unlabeled=int((data.gallery.labels == NO_LABEL).sum()),
        cropped=sum(photo.box is not None for photo in data.photos),
        few_photos=_with_few_photos(data, near_duplicates.shots),
        duplicates=duplicates([photo.name for photo in data.photos], near_duplicates.copies),
        contradictions=_contradictions(data.photos, near_duplicates.copies),
        skipped=data.skipped,
        false_match_rate=settings.false_match_rate,
        preset=None if settings.encoders else settings.preset,
        closed_set=settings.closed_set,
        judgements=0 if (verdicts := data.gallery.verdicts) is None else verdicts.nnz,
    )


def _with_few_photos(data: TrainingData, shots: Array) -> list[str]:
    by_label = zip(data.labels, group_indices(data.gallery.labels + 1)[1:], strict=True)
    return [label.name for label, photos in by_label if len(set(shots[photos])) < FEW_PHOTOS]


def _contradictions(photos: Sequence[Photo], copies: Array) -> list[list[str]]:
    groups = ([photos[number] for number in group] for group in group_indices(copies) if len(group) > 1)
    return [
        [f"{photo.name} ({photo.label})" for photo in sorted(group, key=lambda photo: photo.name) if photo.label]
        for group in groups
        if len({photo.label for photo in group} - {None}) > 1
    ][:MOST_LISTED]


def with_metrics(report: Report, data: TrainingData, threshold_at: Calibrator) -> Report:
    """Give the report with cross-validation's rates, confusions and trade-offs added."""
    validation, measured = threshold_at.validation, threshold_at.measured
    known, rate = validation.known, report.false_match_rate or 0
    strangers = validation.unrelated if report.closed_set else validation.lookalikes
    has_grounds = report.closed_set or validation.kinds >= ENOUGH_KINDS

    def predictions_at(wanted: float) -> Predictions:
        odds, raises = threshold_at(wanted)
        own, strange = (answers.odds - raises[answers.labels] - odds for answers in (known, strangers))
        images, truth = [data.photos[photo].name for photo in known.photos], data.gallery.labels[known.photos]
        return Predictions(
            images,
            truth,
            known.labels,
            expit(own),
            expit(strange if has_grounds else strange[:0]),
            THRESHOLD,
            CLEAN_VIEWS,
        )

    others = {other: predictions_at(other) for other in sorted({*_OTHER_RATES, rate})}
    predictions, names = others[rate], [label.name for label in data.labels]
    odds, raises = threshold_at(rate)
    seen = share(strangers.odds[:, 0] >= odds + raises[strangers.labels[:, 0]])
    return msgspec.structs.replace(
        report,
        clean=predictions.clean(),
        noisy=predictions.noisy(),
        lookalikes=None if report.closed_set else _expected(rate, seen, validation.kinds, measured=measured),
        confusions=predictions.confusions(names),
        suspects=predictions.suspects(names),
        tradeoffs=[Tradeoff(other, its.clean(), its.noisy()) for other, its in others.items()],
    )


def _expected(rate: float, seen: float | None, kinds: int, *, measured: bool) -> Expectation | None:
    """The range around the rate that was aimed for, widened to take in the one `seen` for held-out labels."""
    if kinds < ENOUGH_KINDS and not measured:
        return None
    most = sigmoid(logit(rate) + math.log(_WORST_ODDS))
    return Expectation(round(max(most, seen or 0), 3), kinds, measured, twins=(seen or 0) > most)
