"""The locator: an anchor-free detector of taught things, which knows no labels. It is a head on the backbone."""

from typing import NamedTuple

import numpy as np

from edge_agent.encoders.backbone import Backbone
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import containment
from edge_agent.results import Box, logit, sigmoid
from edge_agent.runtime import Vectors, load_graph

PART = "locator"
OFFSET_GAIN, TYPICAL_CELLS = 4.0, 4.0
"""A cell gives the way to a thing's centre as this many times its share of the box, and log(size / typical)."""
POSITIVE = 0.22
"""The cells this near a thing's centre, as a share of its size, say that it is there. So does the nearest."""
LEAST_CONFIDENCE, CONFIDENT = 0.4, 0.85
"""A thing is found at the second. The first is enough to go on following it, as it may be half hidden."""
_AGREEING = 0.4
"""Cells whose boxes overlap this much speak of one thing."""
_PART = 0.7
"""A box that lies this far in one with more support, or around it, is an echo of that thing."""


class Location(NamedTuple):
    """Where a taught thing may be, with the margin that the gallery's photos have unless that is a plain backdrop.

    The box may reach beyond the frame.
    """

    box: Box
    confidence: float


class Locator:
    """Takes a picture from `prepare`, or a window of one, and gives its map: five numbers for each cell."""

    def __init__(self, backbone: Backbone, head: bytes) -> None:
        self._backbone, self._head = backbone, load_graph(head)

    def __call__(self, picture: Image) -> Vectors:
        return np.asarray(self._head(cells=self._backbone(picture)[None])[0][0])


def decode_locations(answers: Vectors) -> list[Location]:
    """Give the things in a map, those with the most support first. Each one's box is the mean of its cells' boxes."""
    rows, columns = np.nonzero(answers[0] > logit(LEAST_CONFIDENCE))
    odds, offsets, log_sizes = np.split(answers[:, rows, columns].T, [1, 3], axis=1)
    odds, sizes = odds[:, 0], TYPICAL_CELLS * np.exp(log_sizes.clip(-3, 3))
    centers = np.stack([columns, rows], axis=1) + 0.5 + offsets / OFFSET_GAIN * sizes
    boxes = np.hstack([centers - sizes / 2, centers + sizes / 2]) / (answers.shape[:0:-1] * 2)
    found = []
    while len(odds):
        agreeing = _overlaps(boxes, boxes[odds.argmax()]) > _AGREEING
        weights = 1 + odds[agreeing].clip(0)
        box = np.average(boxes[agreeing], axis=0, weights=weights)
        # A large thing has many cells near its centre, so a stray one with a large box of its own counts for little.
        expected = np.pi * POSITIVE**2 * np.prod((box[2:] - box[:2]) * answers.shape[:0:-1])
        confidence = sigmoid(float(odds.max())) * min(1.0, 2 * len(weights) / expected)
        if confidence >= LEAST_CONFIDENCE:
            found.append((confidence >= CONFIDENT, weights.sum(), Location(tuple(box.tolist()), float(confidence))))
        left = ~agreeing & (_overlaps(boxes, box) <= _AGREEING)
        boxes, odds = boxes[left], odds[left]
    kept: list[Location] = []
    for *_, location in sorted(found, reverse=True):
        if all(containment(location.box, other.box) < _PART for other in kept):
            kept.append(location)
    return kept


def _overlaps(boxes: Vectors, box: Vectors) -> Vectors:
    """The intersection over union of each of the boxes with one."""
    shared = (np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])).clip(0).prod(axis=1)
    return np.asarray(shared / ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) + (box[2:] - box[:2]).prod() - shared))
