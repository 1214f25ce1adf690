"""Deciding which labels get keypoints, and fitting those.

A label with several photos that the network names in cross-validation has shown that it needs none. Of a label with
one or two nothing is known, so its photos are tried as flat things in simulated shots.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from edge_agent.keypoints.index import KeypointTable, Reference
from edge_agent.keypoints.matcher import LEAST_EVIDENCE, KeypointMatcher
from edge_agent.modelfile.manifest import Scale
from edge_agent.modelfile.tables import NO_LABEL
from edge_agent.pictures import Image
from trainer.arrays import Array, renumber
from trainer.parallel import parallel_map
from trainer.progress import Progress, track
from trainer.training.data import TrainingData
from trainer.training.keypoints.calibration import best_match, keypoint_scale, shots
from trainer.training.keypoints.indexing import build_table
from trainer.training.keypoints.references import describe
from trainer.training.report import FEW_PHOTOS, KeypointFindings, share
from trainer.training.settings import Settings
from trainer.training.validation import FoldPredictions

T = TypeVar("T")

LEAST_GAIN = 0.1
"""Keypoints triple the time of every frame, so they must rescue this share of the whole gallery's shots."""
_MOST_SIDES = 6
"""A label with no more photos than this, none of which resembles the others, may be the sides of a box."""
_TRIED_PHOTOS, _CALIBRATION_SHOTS = 40, 160


@dataclass(frozen=True)
class FittedKeypoints:
    """The keypoint index, its calibration, and its figures for the report."""

    table: KeypointTable
    scale: Scale
    findings: KeypointFindings


def keypoint_candidates(labels: Array, copies: Array, known: FoldPredictions) -> Array:
    """Give the numbers of the photos whose labels cross-validation did not show the network to recognise."""
    groups, count = labels + 1, labels.max() + 2
    distinct = np.bincount(np.unique(np.column_stack([groups, renumber(copies)]), axis=0)[:, 0], minlength=count)
    asked = np.bincount(groups[known.photos], minlength=count)
    right = np.bincount(groups[known.photos], known.labels[:, 0] == labels[known.photos], count)
    doubtful = (distinct < FEW_PHOTOS) | ((distinct <= _MOST_SIDES) & (3 * right < asked))
    return np.flatnonzero(doubtful[groups] & (labels != NO_LABEL))


class KeypointSelector:
    """Tests and fits keypoints for a gallery's photos, given by number. `rate` is the false accept rate allowed."""

    def __init__(self, data: TrainingData, settings: Settings, rate: float, progress: Progress) -> None:
        self._data, self._settings, self._rate, self._progress = data, settings, rate, progress
        self._labels = data.gallery.labels
        self._rng = np.random.default_rng(settings.seed)

    def is_worthwhile(self, photos: Array, predict: Callable[[Image], int]) -> bool:
        """Tell whether keypoints find enough simulated shots that the network, which `predict` runs, misses."""
        reach = len(set(self._labels[photos])) / len(self._data.labels)
        if reach < LEAST_GAIN:
            return False
        tried = self._rng.permutation(photos)[:_TRIED_PHOTOS]
        if not (references := self._describe(tried, "Looking for keypoints")):
            return False
        matcher = KeypointMatcher(build_table(references, self._settings.seed))

        def rescued(photo: int, shot: Image) -> bool:
            found, evidence = best_match(matcher, shot)
            return evidence >= LEAST_EVIDENCE and self._labels[found] == self._labels[photo] != predict(shot)

        return reach * float(np.mean(self._try(tried, 2, rescued, "Trying keypoints"))) >= LEAST_GAIN

    def fit(self, photos: Array) -> FittedKeypoints | None:
        """Index and calibrate the keypoints of these photos, or give None if none has enough.

        In calibration, each label in turn is a stranger to all the others.
        """
        if not (references := self._describe(photos, "Choosing keypoints")):
            return None
        table = build_table(references, self._settings.seed)
        matcher, labels, indexed = KeypointMatcher(table), self._labels, np.array(list(references))

        def outcome(photo: int, shot: Image) -> tuple[bool, float, float]:
            own = {photo} if labels[photo] == NO_LABEL else set(np.flatnonzero(labels == labels[photo]).tolist())
            found, evidence = best_match(matcher, shot)
            return found in own, evidence, best_match(matcher, shot, without=own)[1]

        tried = self._rng.permutation(indexed)[: _CALIBRATION_SHOTS // 2]
        each = min(2 * (_CALIBRATION_SHOTS // 2 // len(tried)), 6)
        right, evidence, held_out = np.array(self._try(tried, each, outcome, "Calibrating keypoints")).transpose(
            2, 0, 1
        )
        strangers = parallel_map(lambda photo: best_match(matcher, photo.read())[1], self._data.own_strangers)
        other_labels = [] if self._settings.closed_set else held_out.ravel().tolist()
        scale = keypoint_scale([list(strangers), other_labels], self._rate)
        named = (right > 0) & (evidence >= np.exp(scale.threshold))
        findings = KeypointFindings(
            len(set(labels[indexed]) - {NO_LABEL}), len(indexed), share(named[:, ::2]), share(named[:, 1::2])
        )
        return FittedKeypoints(table, scale, findings)

    def _describe(self, photos: Array, step: str) -> dict[int, Reference]:
        references = self._each(photos, lambda _, picture: describe(picture), step)
        return {photo: kept for photo, kept in zip(photos.tolist(), references, strict=True) if kept}

    def _try(self, photos: Array, count: int, judge: Callable[[int, Image], T], step: str) -> list[list[T]]:
        def judge_shots(photo: int, picture: Image) -> list[T]:
            return [judge(photo, shot) for shot in shots(picture, count, [self._settings.seed, photo])]

        return self._each(photos, judge_shots, step)

    def _each(self, photos: Array, work: Callable[[int, Image], T], step: str) -> list[T]:
        done = parallel_map(lambda photo: work(photo, self._data.photos[photo].read()), photos.tolist())
        return list(track(done, step, len(photos), self._progress))
