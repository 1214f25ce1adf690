"""Retrieval for the things in a cluttered picture: the locator finds them, and each is recognised by itself."""

import numpy as np
from msgspec.structs import replace

from edge_agent.encoders.backbone import FRAME_CELLS, STRIDE, grid_of, prepare
from edge_agent.modelfile.manifest import Framing
from edge_agent.pictures.boxes import area, clip_box, containment
from edge_agent.recognition.locator import Locator, decode_locations
from edge_agent.recognition.merging import merge_results
from edge_agent.recognition.regions import retrieve_box
from edge_agent.recognition.retriever import Query, Retriever
from edge_agent.results import Result, Thing

_LEAST_CELLS, _MOST_CELLS = 2 * FRAME_CELLS, 4 * FRAME_CELLS
"""A smaller picture is taken for a crop of one thing. A large one can afford a finer grid than a stream."""
_MOST_THINGS = 32
_FILLED = 0.4
"""A picture that one thing fills has a gallery photo at least this similar. A cluttered one has none."""
_FILLING = 0.5
"""A thing whose box takes this share of the picture has been recognised with it."""
_PARTS = 0.4
"""Two boxes with one label that overlap this much show one thing. The locator is taught on things that overlap less."""


class ClutterRetriever:
    """Searches a picture for things, unless it is too small to hold any or is like a gallery photo as a whole."""

    def __init__(self, locator: Locator, retriever: Retriever, framing: Framing) -> None:
        self._locator, self._retriever, self._framing = locator, retriever, framing

    def retrieve(self, query: Query, previous: Result) -> Result:
        picture = query.picture
        cells = min(picture.shape[0] * picture.shape[1] // STRIDE**2, _MOST_CELLS)
        # Where the teaching photos had to be cropped, other pictures must be too, however small they are.
        if previous.neighbors[0].similarity >= _FILLED or (cells < _LEAST_CELLS and not self._framing.cropped):
            return previous
        locations = decode_locations(self._locator(prepare(picture, grid_of(picture, max(cells, FRAME_CELLS)))))
        boxes = (box for box, _ in locations[:_MOST_THINGS] if area(box) < _FILLING)
        # What fits the gallery less well than the whole picture does is a part of the thing that fills it.
        query = query._replace(least_similarity=previous.neighbors[0].similarity)
        results = [retrieve_box(box, self._retriever, self._framing, query, any_way_up=True) for box in boxes]
        results = [result for result in results if result.neighbors[0].similarity > query.least_similarity]
        if not results:
            return previous
        merged = merge_results([*results, replace(previous, objects=[])], query.top)
        return replace(merged, objects=_joined(merged.objects))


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
