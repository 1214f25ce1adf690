"""A contact sheet: each query beside its neighbours."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edge_agent.errors import FalcnError
from edge_agent.pictures import Image
from edge_agent.pictures.files import decode_picture, read_picture
from edge_agent.results import WHOLE_FRAME, Box, Result
from edge_agent.text import as_text
from trainer.drawing import check_drawing, save_drawing, scaled, stacked, tile
from trainer.training.thumbnails import Thumbnails

MOST_ROWS, MOST_NEIGHBORS = 300, 20
_COMMAND = "falcn query"
_SIDE = 160
_ROOM = _SIDE, _SIDE
_KNOWN, _UNKNOWN = (40, 140, 0), (30, 30, 200)


class ContactSheet:
    """A picture with a row for each query and its neighbours. What cannot be drawn is refused before any query."""

    def __init__(self, target: Path, model: Path, rows: int, top: int) -> None:
        check_drawing(target, _COMMAND, (".jpg", ".jpeg", ".png"))
        if rows > MOST_ROWS or top > MOST_NEIGHBORS:
            raise FalcnError(f"a sheet holds up to {MOST_ROWS} pictures, with {MOST_NEIGHBORS} neighbours each")
        self._target, self._thumbnails = target, Thumbnails(model)
        self._rows: list[Image] = []

    def add(self, path: Path, result: Result, regions: Sequence[Box] = ()) -> None:
        """Add a row for the picture at `path` and its result. `regions` has a box to draw on each neighbour."""
        query = _marked(read_picture(path), [thing.box for thing in result.objects])
        verdict = ", ".join(thing.label or "match" for thing in result.objects) or "unknown"
        ink = _KNOWN if result.objects else _UNKNOWN
        tiles = [tile(query, _ROOM, f"{result.score:.2f} {verdict}", as_text(path.name), ink)]
        for place, neighbor in enumerate(result.neighbors):
            thumbnail = _marked(decode_picture(self._thumbnails[neighbor.image]), regions[place : place + 1])
            title = f"{neighbor.similarity:.2f} {neighbor.label or ''}"
            tiles.append(tile(thumbnail, _ROOM, title, neighbor.image.rpartition("/")[2]))
        self._rows.append(np.hstack(tiles))

    def save(self) -> None:
        """Write the sheet, unless it has no rows."""
        if self._rows:
            save_drawing(stacked(self._rows), self._target, _COMMAND)


def _marked(picture: Image, boxes: Sequence[Box]) -> Image:
    picture = scaled(picture, _SIDE, cv2.INTER_AREA)
    for box in boxes:
        if box != WHOLE_FRAME:
            corners = (np.reshape(box, (2, 2)) * picture.shape[1::-1]).astype(int).tolist()
            cv2.rectangle(picture, corners[0], corners[1], (0, 230, 0), 2)
    return picture
