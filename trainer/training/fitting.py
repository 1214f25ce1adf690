"""Fitting, calibrating and judging a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from edge_agent.encoders import Encoder, Features
from edge_agent.index import IndexTable
from edge_agent.modelfile.manifest import Scale
from edge_agent.modelfile.tables import NO_LABEL
from edge_agent.pictures import Image
from trainer.encoding.scaling import fit_scaling
from trainer.encoding.views import CLEAN_VIEWS
from trainer.gallery.folder import Photo
from trainer.learning.arrays import Array, group_means, members, nearest, neighbors_among, unit
from trainer.learning.calibration import cosine_scale, label_scale
from trainer.learning.committee import Committee, Recipe
from trainer.learning.falcn import FALCN
from trainer.learning.heads import choose_head
from trainer.learning.indexing import build_index
from trainer.learning.kinship import heed
from trainer.learning.lookalikes import find_lookalikes
from trainer.learning.smoothing import NEIGHBORS, smooth
from trainer.learning.validation import Validation, cross_validate
from trainer.progress import Progress, track
from trainer.reports.findings import FEW_PHOTOS, MOST_LISTED, Report, Tradeoff, Trials, duplicates
from trainer.training.matching import FittedKeypoints, Matching, unproven
from trainer.training.material import Material
from trainer.training.settings import Settings

_OTHER_RATES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
_TAUGHT_COSINE = 0.6
"""A generic photo with a quarter of its crops this near to the gallery shows something taught there: a cat, say."""


@dataclass(frozen=True)
class FittedModel:
    committee: Committee
    stored: Array
    """Each photo's embedding in the index."""
    clusters: FALCN
    index: IndexTable
    scale: Scale
    keypoints: FittedKeypoints | None
    report: Report


def fit_model(material: Material, encoders: Sequence[Encoder], settings: Settings, progress: Progress) -> FittedModel:
    gallery, seed = material.gallery, settings.seed
    strangers, recipe = material.strangers, _recipe(material, encoders, settings, progress)
    progress("Learning", 0, 2)
    committee = Committee(gallery, strangers, recipe)
    if (taught := _taught(material, committee)).any():
        strangers = strangers[~taught]
        committee = Committee(gallery, strangers, recipe)
    progress("Learning", 1, 2)
    photos = unit(committee.embeddings.mean(axis=1))
    neighbors = neighbors_among(photos, NEIGHBORS)
    stored = smooth(photos, gallery.labels, heed(neighbors, gallery.verdicts, gallery.labels))
    clusters, index = build_index(stored, committee.embeddings, seed, settings.clusters)
    lookalikes = find_lookalikes(gallery.features, gallery.labels, neighbors)
    progress("Learning", 2, 2)

    report = Report(
        photos=len(gallery),
        labels=len(material.labels),
        unlabeled=int((gallery.labels == NO_LABEL).sum()),
        few_photos=_with_few_photos(material, lookalikes.shots),
        duplicates=duplicates([photo.name for photo in material.photos], lookalikes.copies),
        contradictions=_contradictions(material.photos, lookalikes.copies),
        skipped=material.skipped,
        false_match_rate=settings.false_match_rate,
        closed_set=settings.closed_set,
        judgements=0 if gallery.verdicts is None else gallery.verdicts.nnz,
    )
    rate, own = settings.false_match_rate, len(material.own_strangers)
    # With two ways of retrieving, each may be fooled half as often.
    matching = Matching(material, settings, rate / 2, progress)
    keypoints = matching.fit(np.arange(len(gallery))) if settings.keypoints == "always" else None
    if not material.labels:
        cosines = _nearest_cosines(committee.embed(strangers.features), stored)
        scale = cosine_scale(np.split(cosines, [own]), rate / 2 if keypoints else rate)
        return FittedModel(committee, stored, clusters, index, scale, keypoints, report)

    validation = cross_validate(
        gallery, lookalikes.shots, strangers, recipe, lambda folds: track(folds, "Calibrating", len(folds), progress)
    )

    def scale_at(wanted: float) -> Scale:
        return label_scale(validation, own, wanted / 2 if keypoints else wanted, settings.closed_set)

    doubtful = unproven(gallery.labels, lookalikes.copies, validation.known)
    if settings.keypoints == "auto" and matching.is_worthwhile(doubtful, _naming(encoders, committee, scale_at(rate))):
        keypoints = matching.fit(doubtful)
    if keypoints:
        report = msgspec.structs.replace(report, keypoints=keypoints.findings)
    report = _with_figures(report, material, validation, rate, scale_at)
    return FittedModel(committee, stored, clusters, index, scale_at(rate), keypoints, report)


def _recipe(material: Material, encoders: Sequence[Encoder], settings: Settings, progress: Progress) -> Recipe:
    columns = Features(encoders).spans if settings.vote else [slice(None)]
    # A preset's networks are chosen to go together as they are.
    scaling = fit_scaling(material.gallery.features, encoders) if settings.encoders else None
    first = columns[0]
    head = choose_head(
        *(material.gallery.seen_by(first), material.strangers.seen_by(first)),
        *(settings.head, settings.kernel, settings.cuckoo, settings.seed, progress, scaling and scaling[first]),
    )
    return Recipe(head, columns, settings.seed, scaling)


def _naming(encoders: Sequence[Encoder], committee: Committee, scale: Scale) -> Callable[[Image], int]:
    """What the network alone would answer for a picture."""
    features = Features(encoders)

    def name(picture: Image) -> int:
        label, evidence = committee.name(features(picture)[None, None])
        return int(label.item()) if evidence.item() >= scale.threshold else NO_LABEL

    return name


def _taught(material: Material, committee: Committee) -> Array:
    """Which generic strangers are no strangers to this gallery."""
    strangers = material.strangers
    cosines = _nearest_cosines(committee.embed(strangers.features[:, :1]), committee.embeddings[:, 0])[:, 0]
    near_share = group_means((cosines > _TAUGHT_COSINE).astype(float), strangers.labels)
    return np.asarray(material.may_be_taught & (near_share[strangers.labels] >= 0.25))


def _nearest_cosines(embeddings: Array, stored: Array) -> Array:
    rows = embeddings.reshape(-1, embeddings.shape[-1])
    return np.asarray((rows * stored[nearest(rows, stored, 1)[:, 0]]).sum(axis=1).reshape(embeddings.shape[:2]))


def _with_few_photos(material: Material, shots: Array) -> list[str]:
    by_label = zip(material.labels, members(material.gallery.labels + 1)[1:], strict=True)
    return [label.name for label, photos in by_label if len(set(shots[photos])) < FEW_PHOTOS]


def _contradictions(photos: Sequence[Photo], copies: Array) -> list[list[str]]:
    groups = ([photos[number] for number in group] for group in members(copies) if len(group) > 1)
    return [
        [f"{photo.name} ({photo.label})" for photo in group if photo.label]
        for group in groups
        if len({photo.label for photo in group} - {None}) > 1
    ][:MOST_LISTED]


def _with_figures(
    report: Report, material: Material, validation: Validation, rate: float, scale_at: Callable[[float], Scale]
) -> Report:
    known, held_out = validation.known, validation.held_out
    strangers = held_out if len(held_out.photos) and not report.closed_set else validation.strangers
    trials = Trials(
        [material.photos[photo].name for photo in known.photos],
        material.gallery.labels[known.photos],
        known.labels,
        known.evidence,
        strangers.evidence,
        scale_at(rate).threshold,
        CLEAN_VIEWS,
    )
    others = {other: trials._replace(threshold=scale_at(other).threshold) for other in sorted({*_OTHER_RATES, rate})}
    names = [label.name for label in material.labels]
    return msgspec.structs.replace(
        report,
        clean=trials.clean(),
        noisy=trials.noisy(),
        confusions=trials.confusions(names),
        suspects=trials.suspects(names),
        tradeoffs=[Tradeoff(other, its.clean(), its.noisy()) for other, its in others.items()],
    )
