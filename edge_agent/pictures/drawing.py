"""Drawing zones, boxes and candidates on a frame, for people."""

import cv2
import numpy as np

from edge_agent.pictures import Image
from edge_agent.results import Box, Result

_GREEN, _AMBER = (80, 220, 80), (0, 190, 255)


def annotate(image: Image, zones: dict[str | None, Box], results: dict[str | None, Result]) -> Image:
    """Draw each zone's outline, boxes and candidates on a copy of the image: green for a match, and else amber."""
    canvas = np.array(image)
    height, width = canvas.shape[:2]
    scale = max(0.4, min(height, width) / 900)
    line, pitch = max(1, round(2 * scale)), round(34 * scale)

    def outline(box: Box, color: tuple[int, int, int]) -> tuple[int, int]:
        corner = round(box[0] * width), round(box[1] * height)
        cv2.rectangle(canvas, corner, (round(box[2] * width) - 1, round(box[3] * height) - 1), color, line)
        return corner

    for name, zone in zones.items():
        result = results.get(name)
        color = _GREEN if result and result.objects else _AMBER
        for thing in result.objects if result else []:
            outline(thing.box, color)
        left, top = outline(zone, color)
        for row, text in enumerate(([name] if name else []) + (candidate_lines(result) if result else []), 1):
            (length, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
            x, y = left + 2 * line, top + 2 * line + row * pitch
            cv2.rectangle(canvas, (x, y - pitch), (x + length + 2 * line, y), (0, 0, 0), cv2.FILLED)
            cv2.putText(
                canvas, text, (x + line, y - pitch // 4), cv2.FONT_HERSHEY_SIMPLEX, scale, color, 1, cv2.LINE_AA
            )
    return canvas


def candidate_lines(result: Result) -> list[str]:
    """Give a line of text for each of the first three candidates or, without labels, nearest photos."""
    candidates = [f"{candidate.label} {candidate.score:.2f}" for candidate in result.candidates]
    return (candidates or [f"{near.image} {near.similarity:.2f}" for near in result.neighbors])[:3]
