"""Retrieval for the things in a cluttered picture: the locator finds them, and each is recognised by itself."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from edge_agent.encoders.backbone import FRAME_CELLS, STRIDE, grid_of, prepare
from edge_agent.modelfile.manifest import Framing
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import absolute_box, area, clip_box, containment, crop, iou
from edge_agent.recognition.locator import Locator, decode_locations
from edge_agent.recognition.merging import merge_results, without_guess
from edge_agent.recognition.regions import retrieve_box
from edge_agent.recognition.retriever import Query, Retriever
from edge_agent.results import Box, Result, Thing
from edge_agent.runtime import Vectors

PROBE_PART = "clutter-probe"
_LEAST_CELLS, _MOST_CELLS = 320 * 240 // STRIDE**2, 4 * FRAME_CELLS
"""A smaller picture is taken for a crop of one thing. A large one can afford a finer grid than a stream."""
_COARSE_CELLS = FRAME_CELLS // 4
"""For things that are too large for the fine one."""
_CLOSE_CELLS, _CLOSE_MARGIN = 11 * 11, 2.2
"""Each box is located again in a square this many times its size. The thing then has the size that is located best."""
_SAME_THING = 0.3
_MOST_THINGS = 32
_FILLED = 0.6
"""A picture with a gallery photo this similar is filled by its thing, whatever the probe says."""
_FILLING = 0.5
"""A thing whose box takes this share of the picture has been recognised with it."""
_PARTS = 0.4
"""Two boxes with one label that overlap this much show one thing. The locator is taught on things that overlap less."""


class ClutterProbe(Struct, frozen=True):
    """A linear test of the first encoder's features, with float32 `weights`. It spares most pictures the search."""

    weights: bytes
    bias: float

    def __call__(self, features: Vectors) -> bool:
        """Whether the picture looks more like a scene with small things than like one thing."""
        weights = np.frombuffer(self.weights, "<f4")
        return bool(features[: len(weights)] @ weights + self.bias > 0)


class ClutterRetriever:
    """Searches a picture for things, unless it is too small to hold any or turns out to be filled by one."""

    def __init__(self, locator: Locator, retriever: Retriever, framing: Framing) -> None:
        self._locator, self._retriever, self._framing = locator, retriever, framing

    def retrieve(self, query: Query, previous: Result) -> Result:
        picture, similarity = query.picture, previous.neighbors[0].similarity
        boxes = [self._refined(picture, box) for box in self._search(picture, similarity)]
        results = (retrieve_box(box, self._retriever, self._framing, query, any_way_up=True) for box in boxes)
        # What fits the gallery less well than the whole picture does is a part of the thing that fills it.
        located = [result for result in results if result.neighbors[0].similarity > similarity]
        if not located:
            return previous
        merged = merge_results([*located, without_guess(previous, located)], query.top)
        return replace(merged, objects=_joined(merged.objects))

    def _search(self, picture: Image, similarity: float) -> list[Box]:
        cells = min(picture.shape[0] * picture.shape[1] // STRIDE**2, _MOST_CELLS)
        may_be_filled = not self._framing.cropped
        if may_be_filled and (similarity >= _FILLED or cells < _LEAST_CELLS):
            return []
        large = self._locate(picture, _COARSE_CELLS)
        if may_be_filled and any(area(box) >= _FILLING for box in large):
            return []
        boxes = large + self._locate(picture, max(cells, FRAME_CELLS))
        return [box for box in boxes if area(box) < _FILLING][:_MOST_THINGS]

    def _locate(self, picture: Image, cells: int) -> list[Box]:
        return [box for box, _ in decode_locations(self._locator(prepare(picture, grid_of(picture, cells))))]

    def _refined(self, picture: Image, box: Box) -> Box:
        size, middle = np.array(picture.shape[1::-1]), np.reshape(box, (2, 2)).mean(axis=0)
        reach = _CLOSE_MARGIN / 2 * np.sqrt(area(box) * size.prod()) / size
        window = clip_box(*middle - reach, *middle + reach)
        nearby = (absolute_box(window, found) for found in self._locate(crop(picture, window), _CLOSE_CELLS))
        best = max(nearby, key=lambda found: iou(found, box), default=box)
        return best if iou(best, box) > _SAME_THING else box


def _joined(things: list[Thing]) -> list[Thing]:
    """The locator may find the parts of a large thing, and each is named. The best of them takes in the others."""
    whole: list[Thing] = []
    for thing in things:
        for place, better in enumerate(whole):
            if better.label == thing.label and containment(better.box, thing.box) >= _PARTS:
                corners = np.array([better.box, thing.box])
                whole[place] = replace(better, box=clip_box(*corners[:, :2].min(axis=0), *corners[:, 2:].max(axis=0)))
                break
        else:
            whole.append(thing)
    return whole
