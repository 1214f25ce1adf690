"""A contact sheet: each query beside its neighbours."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edge_agent.errors import FalcnError, PictureError
from edge_agent.pictures import Image
from edge_agent.pictures.files import decode_picture, read_picture
from edge_agent.results import WHOLE_FRAME, Box, Result
from trainer.reports.thumbnails import Thumbnails

MOST_ROWS, MOST_NEIGHBORS = 300, 20
_SIDE, _CAPTION, _GAP = 160, 40, 8
_TILE = _GAP + _SIDE + _CAPTION, _SIDE + _GAP
_INK, _KNOWN, _UNKNOWN = (40, 40, 40), (40, 140, 0), (30, 30, 200)


class Sheet:
    """Gathers one row for each answer. What cannot be drawn is refused at once, before any query."""

    def __init__(self, target: Path, model: Path, rows: int, top: int) -> None:
        if not cv2.haveImageWriter(f"sheet{target.suffix}"):
            raise FalcnError(f"{target}: a sheet's name must end in .jpg or .png")
        if not target.parent.is_dir():
            raise FalcnError(f"{target.parent}: no such folder for the sheet")
        if target.exists() and not _is_sheet(target):  # as after `--sheet *.jpg`
            raise FalcnError(f"{target} exists and is not a sheet, so it is left as it is: choose another name")
        if rows > MOST_ROWS or top > MOST_NEIGHBORS:
            raise FalcnError(f"a sheet holds up to {MOST_ROWS} pictures, with {MOST_NEIGHBORS} neighbours each")
        self._target, self._thumbnails = target, Thumbnails(model)
        self._rows: list[Image] = []

    def add(self, path: Path, result: Result, regions: Sequence[Box] = ()) -> None:
        """`regions` has a box to draw on each neighbour."""
        query = _marked(_scaled(read_picture(path)), [thing.box for thing in result.objects])
        verdict = ", ".join(thing.label or "match" for thing in result.objects) or "unknown"
        tiles = [_tile(query, f"{result.score:.2f} {verdict}", path.name, _KNOWN if result.objects else _UNKNOWN)]
        for place, neighbor in enumerate(result.neighbors):
            thumbnail = _marked(_scaled(decode_picture(self._thumbnails[neighbor.image])), regions[place : place + 1])
            title = f"{neighbor.similarity:.2f} {neighbor.label or ''}"
            tiles.append(_tile(thumbnail, title, neighbor.image.rpartition("/")[2], _INK))
        self._rows.append(np.hstack(tiles))

    def save(self) -> None:
        if self._rows:
            self._target.write_bytes(cv2.imencode(self._target.suffix, np.vstack(self._rows))[1].tobytes())


def _is_sheet(path: Path) -> bool:
    try:
        height, width = read_picture(path, side=None).shape[:2]
    except PictureError:
        return not path.stat().st_size
    return not (height % _TILE[0] or width % _TILE[1])


def _scaled(picture: Image) -> Image:
    size = [max(1, side * _SIDE // max(picture.shape[:2])) for side in picture.shape[1::-1]]
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))


def _marked(picture: Image, boxes: Sequence[Box]) -> Image:
    for box in boxes:
        if box != WHOLE_FRAME:
            corners = (np.reshape(box, (2, 2)) * picture.shape[1::-1]).astype(int).tolist()
            cv2.rectangle(picture, corners[0], corners[1], (0, 230, 0), 2)
    return picture


def _tile(picture: Image, title: str, name: str, color: tuple[int, int, int]) -> Image:
    tile = np.full((*_TILE, 3), 255, np.uint8)
    height, width = picture.shape[:2]
    tile[_GAP + _SIDE - height : _GAP + _SIDE, _GAP : _GAP + width] = picture
    for line, (text, ink) in enumerate([(title, color), (name, (120, 120, 120))], 1):
        origin = (_GAP, _GAP + _SIDE + 16 * line)
        cv2.putText(tile, text.encode(errors="replace").decode(), origin, cv2.FONT_HERSHEY_SIMPLEX, 0.42, ink)
    return tile
