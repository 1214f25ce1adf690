"""Where things may be in a frame: by the locator, and by recognising the whole view."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge_agent.camera_settings import CameraSettings
from edge_agent.encoders.backbone import STRIDE
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import clip_box, crop, iou
from edge_agent.pictures.masks import Mask, Region
from edge_agent.recognition.locator import Locator, decode_locations
from edge_agent.recognition.merging import about, held_to
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.results import Box, Result
from edge_agent.runtime import Vectors
from edge_agent.video.change import Cells, look_alike, signature
from edge_agent.video.memory import ThingMemory
from edge_agent.video.thresholds import REFRESH, SAME_PLACE

_SPREAD, _CONTEXT = 1, 2
"""In cells: how far a change alters the locator's answers, and how much more of the picture those answers need."""


class Detection(NamedTuple):
    """A place where a thing may be. It has a `result` if it was found by recognising it, and a `mask` if by change."""

    box: Box
    confidence: float = 1.0
    result: Result | None = None
    mask: Mask | None = None


def with_outline(found: Detection, regions: Sequence[Region]) -> Detection:
    """Give the changed region that bears a detection out, if there is one, or else the detection."""
    region = next((region for region in regions if iou(region.box, found.box) >= SAME_PLACE / 2), None)
    return Detection(region.box, mask=region.mask) if region else found


class LocatorDetector:
    """Keeps the locator's map of a view, and runs the network only on the windows that have changed."""

    def __init__(self, locator: Locator) -> None:
        self._locator = locator
        self._map = np.zeros((5, 0, 0), np.float32)
        self._detections: list[Detection] = []

    def detect(self, picture: Image, changed: Cells) -> list[Detection]:
        """Give the things in a picture from `prepare`, of which only the `changed` cells differ from the last one."""
        if not changed.any():
            return self._detections
        if changed.all():
            self._map = self._locator(picture)
        else:
            stale = self._stale(changed)
            for rows, columns in _windows(stale):
                window = picture[
                    rows.start * STRIDE : rows.stop * STRIDE, columns.start * STRIDE : columns.stop * STRIDE
                ]
                np.copyto(self._map[:, rows, columns], self._locator(window), where=stale[rows, columns])
        self._detections = [Detection(*location) for location in decode_locations(self._map)]
        return self._detections

    def _stale(self, changed: Cells) -> Cells:
        """A thing that a change touches is looked at whole, or the network would see it cut off."""
        stale = _widened(changed, _SPREAD)
        for detection in self._detections:
            if crop(changed, box := clip_box(*detection.box)).any():
                crop(stale, box)[:] = True
        return stale


def _widened(cells: Cells, margin: int) -> Cells:
    return np.asarray(cv2.dilate(cells.view(np.uint8), np.ones((2 * margin + 1,) * 2, np.uint8)), bool)


def _windows(stale: Cells) -> Iterator[tuple[slice, slice]]:
    """The rows and columns around each group of cells, or around all of them if that is less work."""
    needed = _widened(stale, _CONTEXT).view(np.uint8)
    groups, whole = cv2.connectedComponentsWithStats(needed)[2][1:, :4], cv2.boundingRect(needed)
    for left, top, width, height in (
        groups.tolist() if groups[:, 2:].prod(axis=1).sum() < whole[2] * whole[3] else [whole]
    ):
        yield slice(top, top + height), slice(left, left + width)


class ViewDetector:
    """Recognises the whole view whenever it looks different. That finds a thing that fills it, and keypoints."""

    def __init__(self, recognizer: Recognizer, camera: CameraSettings) -> None:
        self._recognizer, self._camera = recognizer, camera
        self._signature: Vectors | None = None
        self._detections: list[Detection] = []
        self.latest: Result | None = None
        self.looked_at, self._memory = 0.0, ThingMemory(REFRESH)

    def detect(self, image: Image, time: float, *, changed: bool, unsettled: bool) -> list[Detection]:
        """Give the things that the view's latest result has. `unsettled` asks for a new result in any case."""
        if not (changed or unsettled):
            return self._detections
        now = signature(image)
        is_due = unsettled or self._recognizer.has_keypoints or time >= self.looked_at + REFRESH
        if is_due or not look_alike(now, self._signature):
            self._signature, self.looked_at = now, time
            memory = self._memory.turn_to(time, now, settled=bool(self._detections))
            result = self.latest = held_to(
                self._camera.leave_of, self._recognizer.recognize_view(image, self._camera.lowest_leave, memory)
            )
            self._detections = [Detection(thing.box, result=about(thing, result)) for thing in result.objects]
        return self._detections
