"""Fitting and calibrating a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from edge_agent.encoders import Encoder
from edge_agent.index import IndexTable
from edge_agent.modelfile.manifest import Scale
from trainer.arrays import Array, group_means, nearest, neighbors_among, normalize
from trainer.estimators.falcn import FALCN
from trainer.progress import Progress
from trainer.training.calibration import cosine_scale
from trainer.training.classifier import Classifier
from trainer.training.constraints import apply_judgements
from trainer.training.data import TrainingData
from trainer.training.duplicates import find_near_duplicates
from trainer.training.indexing import build_index
from trainer.training.keypoints.selection import FittedKeypoints, KeypointSelector, keypoint_candidates
from trainer.training.methods import choose_classifier, choose_clusters
from trainer.training.report import Report
from trainer.training.reporting import initial_report, with_metrics
from trainer.training.scoring import Scoring
from trainer.training.settings import Settings
from trainer.training.smoothing import NEIGHBORS, smooth_embeddings

_TAUGHT_COSINE = 0.6
"""A generic photo with a quarter of its crops this near to the gallery shows something taught there: a cat, say."""


@dataclass(frozen=True)
class FittedModel:
    """All that training fits, with its report, before it is written to a file."""

    classifier: Classifier
    stored: Array
    """Each photo's embedding in the index."""
    clusters: FALCN
    index: IndexTable
    scale: Scale
    keypoints: FittedKeypoints | None
    report: Report
    prototype_parts: dict[str, bytes] = field(default_factory=dict)
    second_look: tuple[Encoder, Scale] | None = None
    state_parts: dict[str, bytes] | None = None
    """The parts of the state classifier, if the labels are states."""


def fit_model(
    data: TrainingData, encoders: Sequence[Encoder], second: Encoder | None, settings: Settings, progress: Progress
) -> FittedModel:
    """Fit the classifier, the index and any keypoints to the data, and calibrate the open-set threshold."""
    gallery, seed = data.gallery, settings.seed
    generic, fit = data.generic, choose_classifier(data, encoders, settings, progress)
    progress("Learning", 0, 2)
    classifier = fit(gallery, data.strangers())
    if (taught := _false_strangers(data, classifier)).any():
        generic = generic[~taught]
        classifier = fit(gallery, data.strangers(generic))
    progress("Learning", 1, 2)
    photos = normalize(classifier.embeddings.mean(axis=1))
    neighbors = neighbors_among(photos, NEIGHBORS)
    stored = smooth_embeddings(photos, gallery.labels, apply_judgements(neighbors, gallery.verdicts, gallery.labels))
    clusters, index = build_index(stored, classifier.embeddings, seed, choose_clusters(settings))
    near_duplicates = find_near_duplicates(gallery.features, gallery.labels, neighbors)
    progress("Learning", 2, 2)

    report = initial_report(data, near_duplicates, settings)
    rate = settings.false_match_rate
    # With two retrievers, each gets half of the false-match rate.
    selector = KeypointSelector(data, settings, rate / 2, progress)
    keypoints = selector.fit(np.arange(len(gallery))) if settings.keypoints == "always" else None
    if not data.labels:
        cosines = _nearest_cosines(classifier.embed(data.strangers(generic).features), stored)
        scale = cosine_scale(np.split(cosines, [len(data.own)]), rate / 2 if keypoints else rate)
        return FittedModel(classifier, stored, clusters, index, scale, keypoints, report)

    scoring = Scoring(data, generic, fit, classifier, encoders, second, settings)
    calibrator = scoring.calibrator(near_duplicates.shots, progress)
    doubtful = keypoint_candidates(gallery.labels, near_duplicates.copies, calibrator.validation.known)
    if settings.keypoints == "auto" and selector.is_worthwhile(doubtful, scoring.predictor(calibrator(rate)[0])):
        keypoints = selector.fit(doubtful)
    if keypoints:
        report = msgspec.structs.replace(report, keypoints=keypoints.findings)
        calibrator = replace(calibrator, share=0.5)
    report = with_metrics(report, data, calibrator)
    scale, *others = scoring.scorers.scales(*calibrator(rate))
    parts, second_look = scoring.scorers.parts(), (second, others[0]) if second else None
    return FittedModel(classifier, stored, clusters, index, scale, keypoints, report, parts, second_look)


def _false_strangers(data: TrainingData, classifier: Classifier) -> Array:
    """A mask of the generic strangers that show something which this gallery teaches."""
    strangers = data.generic
    cosines = _nearest_cosines(classifier.embed(strangers.features[:, :1]), classifier.embeddings[:, 0])[:, 0]
    near_share = group_means((cosines > _TAUGHT_COSINE).astype(float), strangers.labels)
    return np.asarray(data.may_be_taught & (near_share[strangers.labels] >= 0.25))


def _nearest_cosines(embeddings: Array, stored: Array) -> Array:
    rows = embeddings.reshape(-1, embeddings.shape[-1])
    return np.asarray((rows * stored[nearest(rows, stored, 1)[:, 0]]).sum(axis=1).reshape(embeddings.shape[:2]))
