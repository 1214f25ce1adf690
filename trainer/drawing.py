"""Captioned pictures, in files that say which command drew them, so that it replaces its own and never a photo."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow

from edge_agent.errors import FalcnError
from edge_agent.pictures import Image
from edge_agent.pictures.saving import encode_drawing, may_replace
from edge_agent.storage import replacing
from edge_agent.text import printable

_GAP, _CAPTION, _LINE = 8, 44, 18
_INK, _FAINT = (30, 30, 30), (110, 110, 110)


def scaled(picture: Image, longest: int, interpolation: int) -> Image:
    """The picture, enlarged or shrunk until its longer side has `longest` pixels."""
    size = [max(1, side * longest // max(picture.shape[:2])) for side in picture.shape[1::-1]]
    return np.asarray(cv2.resize(picture, size, interpolation=interpolation))


def tile(picture: Image, room: tuple[int, int], title: str, note: str, ink: tuple[int, int, int] = _INK) -> Image:
    """The picture at the foot of a `room` of height x width, over two lines of text."""
    foot = _GAP + room[0]
    paper = np.full((foot + _CAPTION, _GAP + room[1], 3), 255, np.uint8)
    paper[foot - len(picture) : foot, _GAP : _GAP + picture.shape[1]] = picture
    for line, (text, color) in enumerate([(title, ink), (note, _FAINT)], 1):
        letters = printable(unicodedata.normalize("NFC", text))
        cv2.putText(paper, letters, (_GAP, foot + _LINE * line), cv2.FONT_HERSHEY_SIMPLEX, 0.44, color, 1, cv2.LINE_AA)
    return paper


def stacked(rows: Sequence[Image]) -> Pillow.Image:
    """Rows of tiles, one under another. They need not be equally long."""
    page = Pillow.new("RGB", (max(row.shape[1] for row in rows) + _GAP, sum(map(len, rows))), "white")
    top = 0
    for row in rows:
        page.paste(Pillow.fromarray(row[..., ::-1]), (0, top))
        top += len(row)
    return page


def check_drawing(target: Path, command: str, suffixes: Sequence[str] = (".png",)) -> None:
    """Refuse, before the work, a target that `save_drawing` cannot or must not write."""
    if target.suffix.lower() not in suffixes:
        raise FalcnError(f"{target}: the name must end in {' or '.join(suffixes)}")
    if not target.parent.is_dir():
        raise FalcnError(f"{target.parent}: no such folder for the drawing")
    if target.is_dir() or not may_replace(target, command):
        raise FalcnError(f"{target} exists and is not from {command}, so it is left as it is: choose another name")


def save_drawing(drawing: Pillow.Image, target: Path, command: str) -> None:
    """Write the drawing to `target`, marked as the command's own."""
    with replacing(target) as draft:
        draft.write_bytes(encode_drawing(drawing, target.suffix, command))
