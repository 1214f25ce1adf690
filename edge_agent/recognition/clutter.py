"""Retrieval for the things in a cluttered picture: the locator finds them, and each is recognised by itself."""

from msgspec.structs import replace

from edge_agent.encoders.backbone import FRAME_CELLS, STRIDE, grid_of, prepare
from edge_agent.modelfile.manifest import Framing
from edge_agent.pictures.boxes import area
from edge_agent.recognition.locator import Locator, decode_locations
from edge_agent.recognition.merging import merge_results
from edge_agent.recognition.regions import retrieve_box
from edge_agent.recognition.retriever import Query, Retriever
from edge_agent.results import Result

_LEAST_CELLS, _MOST_CELLS = 2 * FRAME_CELLS, 4 * FRAME_CELLS
"""A smaller picture is taken for a crop of one thing. A large one can afford a finer grid than a stream."""
_MOST_THINGS = 32
_FILLED = 0.4
"""A picture that one thing fills has a gallery photo at least this similar. A cluttered one has none."""
_FILLING = 0.5
"""A thing whose box takes this share of the picture has been recognised with it."""


class ClutterRetriever:
    """Searches a picture for things, unless it is too small to hold any or is like a gallery photo as a whole."""

    def __init__(self, locator: Locator, retriever: Retriever, framing: Framing, gain: float) -> None:
        self._locator, self._retriever, self._framing, self._gain = locator, retriever, framing, gain

    def retrieve(self, query: Query, previous: Result) -> Result:
        picture = query.picture
        cells = min(picture.shape[0] * picture.shape[1] // STRIDE**2, _MOST_CELLS)
        # Where the teaching photos had to be cropped, other pictures must be too, however small they are.
        if previous.neighbors[0].similarity >= _FILLED or (cells < _LEAST_CELLS and not self._framing.cropped):
            return previous
        locations = decode_locations(self._locator(prepare(picture, grid_of(picture, max(cells, FRAME_CELLS)))))
        boxes, query = (
            (box for box, _ in locations[:_MOST_THINGS] if area(box) < _FILLING),
            query._replace(gain=self._gain),
        )
        results = [retrieve_box(box, self._retriever, self._framing, query) for box in boxes]
        # What fits the gallery less well than the whole picture does is a part of the thing that fills it.
        results = [result for result in results if result.neighbors[0].similarity > previous.neighbors[0].similarity]
        return merge_results([*results, replace(previous, objects=[])], query.top) if results else previous
