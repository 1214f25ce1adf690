"""Telling the states of one fixed view apart, such as a door open or shut, by the cells in which they differ."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edge_agent.encoders.backbone import STRIDE, Backbone, prepare
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import clip_box, crop
from edge_agent.results import WHOLE_FRAME, Box
from edge_agent.runtime import Vectors

PART = "states"
_SHARPNESS = 12.0
"""Turns a vote into log odds: one that lies three quarters of the way to a state scores 0.95."""
_BENEFIT = 0.2
"""Added to each state's vote against a blocked view. Another day or another car is part of the way there."""
_UNLIKE = 5.0
"""A view is unlike a state if its cells lie this many times as far from it, squared, as the state's own pictures do."""


class StateTable(Struct, frozen=True):
    """A frame's `grid` as columns and rows, the `window` of cells that the backbone sees, and the `cells` that count.

    The window is left, top, right and bottom, and the cells are numbered row by row within it. The arrays are
    little-endian float32: each channel's `scale`, the `means` as states x cells x channels, their pictures' squared
    distances from them as `spreads`, and each cell's weight in each pair's vote as states x states x cells. The
    states are the model's labels and, last, a view that is blocked.
    """

    grid: tuple[int, int]
    window: tuple[int, int, int, int]
    cells: list[int]
    scale: bytes
    means: bytes
    spreads: bytes
    weights: bytes


class StateClassifier:
    """For each pair of states, each cell votes with its place on the line between their two means.

    The state whose worst vote is best wins. `region` is the box around the cells in which the labels differ.
    """

    def __init__(self, table: StateTable) -> None:
        self._table, count = table, len(table.cells)
        self._scale = np.frombuffer(table.scale, "<f4")
        self._means = np.frombuffer(table.means, "<f4").reshape(-1, count, len(self._scale))
        self._spreads = np.frombuffer(table.spreads, "<f4").reshape(-1, count)
        self._weights = np.frombuffer(table.weights, "<f4").reshape(len(self._means), -1, count)
        self._gaps = np.array([((self._means - mean) ** 2).sum(axis=2) for mean in self._means]) + 1e-6
        left, top, right, _ = table.window
        self._rows, self._columns = np.divmod(table.cells, right - left) + np.array([[top], [left]])
        telling = self._weights[:-1, :-1].any(axis=(0, 1)) | (not self._weights[:-1, :-1].any())
        rows, columns = self._rows[telling], self._columns[telling]
        corners = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        self.region = clip_box(*np.divide(corners, table.grid * 2))

    def cells_of(self, backbone: Backbone, frame: Image) -> Vectors:
        """Give the features of a frame's cells that count, as cells x channels."""
        left, top, right, bottom = np.multiply(self._table.window, STRIDE)
        features = backbone(prepare(frame, self._table.grid)[top:bottom, left:right])
        return np.asarray(features.reshape(len(features), -1).T[self._table.cells] / self._scale)

    def score(self, cells: Vectors, zone: Box = WHOLE_FRAME) -> Vectors:
        """Give each label's score from 0 to 1, from `cells_of` a frame. Only those in the `zone` tell labels apart."""
        weights = self._weights.copy()
        weights[:-1, :-1] *= self._within(zone)
        distances = ((cells - self._means) ** 2).sum(axis=2)
        places = (distances[None] - distances[:, None]) / (2 * self._gaps)
        # A pair that no cell of the zone tells apart draws at 0, and a label with no cell there scores nothing.
        votes = (weights * places).sum(axis=2) / (weights.sum(axis=2) + 1e-9)
        votes[:, -1] += _BENEFIT
        np.fill_diagonal(votes, np.inf)
        used = weights[:-1, :-1].sum(axis=1)
        novelty = (used * distances[:-1] / self._spreads[:-1]).sum(axis=1) / (used.sum(axis=1) + 1e-9)
        likeness = used.any(axis=1) / (1 + (novelty / _UNLIKE).clip(max=100) ** 6)
        return np.asarray(likeness / (1 + np.exp(-_SHARPNESS * votes[:-1].min(axis=1).clip(-1, 1))))

    def _within(self, zone: Box) -> NDArray[np.bool_]:
        inside = np.zeros(self._table.grid[::-1], bool)
        crop(inside, zone)[:] = True
        return np.asarray(inside[self._rows, self._columns])


class StateReader:
    """Reads the state of a frame, or of one zone of it."""

    def __init__(self, table: StateTable, backbone: Backbone) -> None:
        self.classifier, self._backbone = StateClassifier(table), backbone

    def __call__(self, frame: Image, zone: Box = WHOLE_FRAME) -> tuple[Vectors, Box]:
        """Give each state's score, and the box that they rest on in fractions of the zone.

        The teaching photos may be whole frames, which the zone crops as it does this one, or the zone's own pictures.
        """
        classifier = self.classifier
        cropped = classifier.score(classifier.cells_of(self._backbone, crop(frame, zone)))
        if zone == WHOLE_FRAME:
            return cropped, classifier.region
        whole = classifier.score(classifier.cells_of(self._backbone, frame), zone)
        if cropped.max() > whole.max():
            return cropped, classifier.region
        origin, size = np.array(zone[:2] * 2), np.tile(np.subtract(zone[2:], zone[:2]), 2)
        return whole, clip_box(*(classifier.region - origin) / size)
