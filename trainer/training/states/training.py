"""Deciding whether a gallery shows states, and if so, making the model's parts and its report for them."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from edge_agent.encoders import Encoder, backbone
from edge_agent.encoders.backbone import Backbone
from edge_agent.errors import FalcnError
from edge_agent.pictures.resizing import fit_within
from edge_agent.recognition import states
from edge_agent.recognition.states import StateClassifier
from edge_agent.results import THRESHOLD, Box
from trainer.arrays import group_indices, spread
from trainer.encoding.augmentation import CLEAN_VIEWS
from trainer.encoding.negatives import generic_photos
from trainer.estimators.cell_statistics import CellStatistics
from trainer.graphs.backbone import backbone_encoder, build_backbone
from trainer.progress import Progress
from trainer.training.data import TrainingData
from trainer.training.report import Predictions, Report
from trainer.training.settings import Settings
from trainer.training.states.fitting import VIEWS, fit_states
from trainer.training.states.fixed_view import is_fixed_view, is_still

MOST_STATES, _MOST_UNASKED = 16, 8
"""Every pair of states has a vote. Many labels in one view are more likely things in a light box."""
_MOST_FRAMES, _SIDE = 96, 640
_LEAST_ACCURACY = 0.98
"""On frames left out. Things that move about in a fixed view fall short of it, since no cell tells them apart."""


class TrainedStates(NamedTuple):
    """The model's parts for its states, the region in which they differ, and the answers for frames left out."""

    parts: dict[str, bytes]
    region: Box
    predictions: Predictions

    def amend(self, report: Report, labels: Sequence[str]) -> Report:
        """Give the report with these figures. Frames of one view are meant to be alike, so none is a duplicate."""
        return replace(
            report.figures(),
            kind="states",
            region=self.region,
            clean=self.predictions.clean(),
            noisy=self.predictions.noisy(),
            confusions=self.predictions.confusions(labels),
            suspects=self.predictions.suspects(labels),
            skipped=report.skipped,
            false_match_rate=None,
            lookalikes=None,
            tradeoffs=[],
        )


def train_states(
    data: TrainingData, encoders: Sequence[Encoder], settings: Settings, progress: Progress
) -> TrainedStates | None:
    """Fit the state classifier if the gallery shows states or `settings` say so. Give None for a gallery of things."""
    asked, encoder, count = settings.kind == "states", backbone_encoder(encoders), len(data.labels)
    if asked and not 2 <= count <= MOST_STATES:
        raise FalcnError(f"states need from 2 to {MOST_STATES} labels, and this gallery has {count}")
    if asked and not encoder:
        raise FalcnError("states need a preset or a MobileNet encoder")
    if not encoder or not (asked or (settings.kind == "auto" and 2 <= count <= _MOST_UNASKED)):
        return None
    by_label = group_indices(data.gallery.labels + 1)[1:]
    numbers = sorted(number for group in by_label for number in spread(group.tolist(), _MOST_FRAMES // count))
    frames = [fit_within(data.photos[number].read(), _SIDE) for number in numbers]
    labels = data.gallery.labels[numbers]
    # Things that visit a fixed view stand somewhere else each time. Of states, at least one looks the same each time.
    groups = ([frames[number] for number in group] for group in group_indices(labels) if len(group) > 1)
    if not asked and not (is_fixed_view(frames) and any(map(is_still, groups))):
        return None

    graph = build_backbone(encoder, generic_photos())
    scale = CellStatistics.of(encoder.name).space.scale
    table, scores = fit_states(Backbone(graph), scale, frames, labels, settings.seed, progress)
    tested = ~np.isnan(scores[:, 0, 0])
    names = [data.photos[number].name for number in np.array(numbers)[tested]]
    guesses, best = scores[tested].argmax(axis=2), scores[tested].max(axis=2)
    predictions = Predictions(names, labels[tested], guesses, best, np.empty((0, VIEWS)), THRESHOLD, CLEAN_VIEWS)
    if not asked and (guesses[:, :CLEAN_VIEWS] == labels[tested, None]).mean() < _LEAST_ACCURACY:
        return None
    parts = {backbone.PART: graph, states.PART: msgspec.msgpack.encode(table)}
    return TrainedStates(parts, StateClassifier(table).region, predictions)
