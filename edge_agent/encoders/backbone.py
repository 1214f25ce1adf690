"""Features for each cell of a picture, from the first stages of an encoder's network."""

import math

import numpy as np

from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import resize, restore_exposure
from edge_agent.runtime import Vectors, load_graph

PART = "backbone"
STRIDE = 16
"""A cell's side, in pixels of the picture that the backbone takes."""
FRAME_CELLS = 24 * 14
"""A frame is scaled to about this many cells. A thing a twelfth as high as a wide frame still covers one."""


class Backbone:
    """Takes a picture from `prepare`, or a window of one, and gives its features as channels x rows x columns."""

    def __init__(self, graph: bytes, threads: int = 1) -> None:
        self._network = load_graph(graph, threads)

    def __call__(self, picture: Image) -> Vectors:
        return np.asarray(self._network(picture=np.ascontiguousarray(picture)[None])[0][0])


def grid_of(frame: Image, cells: int = FRAME_CELLS) -> tuple[int, int]:
    """Give the columns and rows of a grid of about this many square cells over a frame."""
    height, width = frame.shape[:2]
    rows = min(max(round(math.sqrt(cells * height / width)), 1), cells)
    return max(round(cells / rows), 1), rows


def prepare(frame: Image, grid: tuple[int, int]) -> Image:
    """Scale a BGR frame to a grid of cells, and clean it."""
    return restore_exposure(resize(frame, (grid[0] * STRIDE, grid[1] * STRIDE)))
