"""Fitting and calibrating a model."""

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
from trainer.learning.arrays import Array, group_means, nearest, neighbors_among, unit
from trainer.learning.calibration import cosine_scale, label_scale
from trainer.learning.committee import Committee, Recipe
from trainer.learning.falcn import FALCN
from trainer.learning.heads import choose_head
from trainer.learning.indexing import build_index
from trainer.learning.kinship import heed
from trainer.learning.lookalikes import find_lookalikes
from trainer.learning.smoothing import NEIGHBORS, smooth
from trainer.learning.validation import cross_validate
from trainer.progress import Progress, track
from trainer.reports.findings import Report
from trainer.training.matching import FittedKeypoints, Matching, unproven
from trainer.training.material import Material
from trainer.training.reporting import first_report, with_figures
from trainer.training.settings import Settings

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

    report = first_report(material, lookalikes, settings)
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
    report = with_figures(report, material, validation, rate, scale_at)
    return FittedModel(committee, stored, clusters, index, scale_at(rate), keypoints, report)


def _recipe(material: Material, encoders: Sequence[Encoder], settings: Settings, progress: Progress) -> Recipe:
    columns = Features(encoders).spans if settings.vote else [slice(None)]
    # A preset's networks are chosen to go together as they are.
    scaling = fit_scaling(material.gallery.features, encoders) if settings.encoders else None
    gallery, strangers = material.gallery.seen_by(first := columns[0]), material.strangers.seen_by(first)
    choices = settings.head, settings.kernel, settings.cuckoo, settings.seed
    head = choose_head(gallery, strangers, *choices, progress, scaling and scaling[first])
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
