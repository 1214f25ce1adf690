"""Drawing zones, boxes, candidates and counts on a frame, for people."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from edge_agent.pictures import Image
from edge_agent.results import Box, Change, Result

Color = tuple[int, int, int]
_GREEN, _AMBER, _WHITE = (80, 220, 80), (0, 190, 255), (255, 255, 255)


class _Canvas:
    """A copy of a picture, with lines and letters in proportion to it."""

    def __init__(self, image: Image) -> None:
        self.image, self._size = np.array(image), image.shape[1::-1]
        self._scale = max(0.4, min(self._size) / 900)
        self._line, self._pitch = max(1, round(2 * self._scale)), round(34 * self._scale)

    def outline(self, box: Box, color: Color, caption: Sequence[str] = ()) -> None:
        first, last = self._points(box)
        cv2.rectangle(self.image, first, (last[0] - 1, last[1] - 1), color, self._line)
        self.write(caption, first, color)

    def line(self, ends: Box, color: Color) -> None:
        cv2.arrowedLine(self.image, *self._points(ends), color, self._line, cv2.LINE_AA, tipLength=0.03)

    def write(self, lines: Sequence[str], corner: tuple[int, int], color: Color) -> None:
        """The text starts at the corner, unless it would then leave the picture."""
        font, edge, pitch = cv2.FONT_HERSHEY_SIMPLEX, self._line, self._pitch
        top = min(corner[1] + 2 * edge, self._size[1] - len(lines) * pitch)
        for row, text in enumerate(lines, 1):
            length = cv2.getTextSize(text, font, self._scale, 1)[0][0] + 2 * edge
            x, y = max(min(corner[0] + 2 * edge, self._size[0] - length), 0), top + row * pitch
            cv2.rectangle(self.image, (x, y - pitch), (x + length, y), (0, 0, 0), cv2.FILLED)
            cv2.putText(self.image, text, (x + edge, y - pitch // 4), font, self._scale, color, 1, cv2.LINE_AA)

    def _points(self, box: Box) -> tuple[tuple[int, int], tuple[int, int]]:
        left, top, right, bottom = (round(share * side) for share, side in zip(box, self._size * 2, strict=True))
        return (left, top), (right, bottom)


def annotate(image: Image, zones: dict[str | None, Box], results: dict[str | None, Result]) -> Image:
    """Draw each zone's outline, boxes and candidates on a copy of the image: green for a match, and else amber."""
    canvas = _Canvas(image)
    for name, zone in zones.items():
        result = results.get(name)
        color = _GREEN if result and result.objects else _AMBER
        for thing in result.objects if result else []:
            canvas.outline(thing.box, color)
        canvas.outline(zone, color, ([name] if name else []) + (candidate_lines(result) if result else []))
    return canvas.image


def draw_tracks(
    image: Image, things: Sequence[Change], zones: Mapping[str, Box], lines: Mapping[str, Box], counts: Sequence[str]
) -> Image:
    """Draw each thing's box, label, score and id on a copy of the image, with the zones, lines and `counts`."""
    canvas = _Canvas(image)
    for name, zone in zones.items():
        canvas.outline(zone, _AMBER, [name])
    for ends in lines.values():
        canvas.line(ends, _AMBER)
    for thing in things:
        result = thing.result
        canvas.outline(thing.box, _GREEN, [f"{result.label or 'match'} {result.score:.2f}", thing.id[:8]])
    canvas.write(counts, (0, len(image)), _WHITE)
    return canvas.image


def candidate_lines(result: Result) -> list[str]:
    """Give a line of text for each of the first three candidates or, without labels, nearest photos."""
    candidates = [f"{candidate.label} {candidate.score:.2f}" for candidate in result.candidates]
    return (candidates or [f"{near.image} {near.similarity:.2f}" for near in result.neighbors])[:3]
