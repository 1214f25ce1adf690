"""What training tells the user: flaws in the gallery, and what cross-validation leads it to expect."""

from collections.abc import Callable, Sequence

import msgspec

from edge_agent.modelfile.manifest import Scale
from edge_agent.modelfile.tables import NO_LABEL
from trainer.arrays import Array, group_indices
from trainer.encoding.augmentation import CLEAN_VIEWS
from trainer.gallery.folder import Photo
from trainer.training.data import TrainingData
from trainer.training.duplicates import NearDuplicates
from trainer.training.report import FEW_PHOTOS, MOST_LISTED, Predictions, Report, Tradeoff, duplicates
from trainer.training.settings import Settings
from trainer.training.validation import Validation

_OTHER_RATES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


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
        closed_set=settings.closed_set,
        judgements=0 if (verdicts := data.gallery.verdicts) is None else verdicts.nnz,
    )


def _with_few_photos(data: TrainingData, shots: Array) -> list[str]:
    by_label = zip(data.labels, group_indices(data.gallery.labels + 1)[1:], strict=True)
    return [label.name for label, photos in by_label if len(set(shots[photos])) < FEW_PHOTOS]


def _contradictions(photos: Sequence[Photo], copies: Array) -> list[list[str]]:
    groups = ([photos[number] for number in group] for group in group_indices(copies) if len(group) > 1)
    return [
        [f"{photo.name} ({photo.label})" for photo in group if photo.label]
        for group in groups
        if len({photo.label for photo in group} - {None}) > 1
    ][:MOST_LISTED]


def with_metrics(
    report: Report, data: TrainingData, validation: Validation, rate: float, scale_at: Callable[[float], Scale]
) -> Report:
    """Give the report with cross-validation's rates, confusions and trade-offs added.

    `scale_at` gives the calibration for a false-match rate, and `rate` is the chosen one.
    """
    known, held_out = validation.known, validation.held_out
    strangers = held_out if len(held_out.photos) and not report.closed_set else validation.strangers
    predictions = Predictions(
        [data.photos[photo].name for photo in known.photos],
        data.gallery.labels[known.photos],
        known.labels,
        known.evidence,
        strangers.evidence,
        scale_at(rate).threshold,
        CLEAN_VIEWS,
    )
    others = {
        other: predictions._replace(threshold=scale_at(other).threshold) for other in sorted({*_OTHER_RATES, rate})
    }
    names = [label.name for label in data.labels]
    return msgspec.structs.replace(
        report,
        clean=predictions.clean(),
        noisy=predictions.noisy(),
        confusions=predictions.confusions(names),
        suspects=predictions.suspects(names),
        tradeoffs=[Tradeoff(other, its.clean(), its.noisy()) for other, its in others.items()],
    )
