"""Recognises what stands in front of a fixed camera's background, for as long as it stays."""

from collections import deque
from collections.abc import Iterator
from functools import reduce
from itertools import islice

import cv2
import numpy as np

from edge_agent.pictures import Image
from edge_agent.pictures.boxes import absolute_box, area, containment, crop, expand_box, iou
from edge_agent.pictures.masks import MOST_REGIONS, Mask, Region, box_region, connected_regions, grabcut_region
from edge_agent.recognition.merging import merge_results
from edge_agent.recognition.recognizer import TOP, Recognizer
from edge_agent.recognition.regions import CONFIDENT_SCORE
from edge_agent.recognition.retriever import EMPTY_RESULT
from edge_agent.results import THRESHOLD, WHOLE_FRAME, Box, Result
from edge_agent.video.background import SIDE, BackgroundModel
from edge_agent.video.sliding_window import search

_REST_SECONDS = 1.2
"""What lies still and unrecognised for this long becomes background."""
_LARGEST = 0.6
"""A region larger than this is no other view than the whole frame is."""
_SEARCH_STEPS = 8
"""In each frame."""
_MOST_SEARCHES = 4
_WORTH_CUTTING = 0.03
_CUT_MARGINS = (0.05, 0.2, 0.4)
"""The best window often shows only the most telling part of a thing."""


class ForegroundDetector:
    """Finds and recognises the foreground of one view. Give it frames while the picture changes, or it is `busy`."""

    def __init__(self, recognizer: Recognizer, first: Image, threshold: float) -> None:
        self._recognizer, self._threshold, self._frame = recognizer, threshold, first
        self._background = BackgroundModel(first)
        self._idle_since = np.full((SIDE, SIDE), np.inf)
        """When each pixel last changed, or last showed a recognised thing."""
        self._held: list[Region] = []
        self._placed: list[Box] = []
        """Where the look at the whole frame has found things."""
        self._unsettled = False
        self._searches = deque([self._search(WHOLE_FRAME)])

    @property
    def busy(self) -> bool:
        return self._unsettled or bool(self._searches)

    def look(self, frame: Image, time: float, recognizer: Recognizer) -> Result:
        """Recognise the whole frame and each foreground region, and give the merged result. `time` is in seconds."""
        earlier, self._recognizer, self._frame = self._recognizer, recognizer, frame
        if recognizer.model_id != earlier.model_id:  # it may know something that has become background
            self._searches = deque([self._search(WHOLE_FRAME)])
        whole = self._recognizer.recognize_view(frame, self._threshold)
        self._placed = [thing.box for thing in whole.objects if thing.box != WHOLE_FRAME]
        regions = self._background.compare(frame)
        self._idle_since[self._background.motion] = time
        answers = [answer for region in regions for answer in self._explain(region)]
        fills_view = whole.score >= THRESHOLD and not self._placed
        answers = _without_parts(whole, answers) if fills_view else answers
        self._held = _best_regions(answers)
        self._settle([region for region, result in answers if not result.objects], time)
        if fills_view:
            self._searches.clear()  # the windows would only show parts of that thing
        elif self._searches and len(list(islice(self._searches[0], _SEARCH_STEPS))) < _SEARCH_STEPS:
            self._searches.popleft()
        return merge_results([whole, *(result for _, result in answers)], TOP)

    def _explain(self, region: Region) -> list[tuple[Region, Result]]:
        """A region's answer or, if it has swallowed held things that still fit better, theirs and the rest's."""
        result = self._recognize(region)
        inside = [
            (held, self._recognize(held))
            for held in self._held
            if containment(held.box, region.box) > 0.8
            and cv2.countNonZero(held.mask) < 0.8 * cv2.countNonZero(region.mask)
        ]
        inside = [(held, own) for held, own in inside if own.objects and own.score > result.score]
        if not inside:
            return [(region, result)]
        rest = connected_regions(region.mask & ~_union([held for held, _ in inside]))
        return inside + [(part, self._recognize(part)) for part in rest[: max(MOST_REGIONS - len(inside), 0)]]

    def _recognize(self, region: Region) -> Result:
        is_covered = area(region.box) > _LARGEST or any(iou(region.box, box) > 0.6 for box in self._placed)
        if is_covered or self._background.is_vacated(region):
            return EMPTY_RESULT
        return self._recognizer.recognize_region(self._frame, region, self._threshold)

    def _settle(self, unknown: list[Region], time: float) -> None:
        """Let unknown regions that are at rest become background, and search there in case the region was wrong."""
        held, self._unsettled = _union(self._held), False
        self._idle_since[held > 0] = np.inf
        for region in unknown:
            own = (region.mask & ~held) > 0
            self._idle_since[own] = idle = np.minimum(self._idle_since[own], time)
            if np.count_nonzero(idle > time - _REST_SECONDS) > 0.05 * idle.size:
                self._unsettled = True
            else:
                self._background.absorb(region, sparing=held)
                self._searches.append(self._search(region.box))
        if len(self._searches) > _MOST_SEARCHES:
            self._searches = deque([self._search(WHOLE_FRAME)])

    def _search(self, box: Box) -> Iterator[None]:
        height, width = self._frame.shape[:2]
        return search(box, self._recognizer.framing.aspect * height / width, self._rate, self._take)

    def _rate(self, window: Box) -> float:
        if self._taken(window) > 0.5:
            return 0.0
        return self._recognizer.recognize(crop(self._frame, window), top=1).score

    def _taken(self, box: Box) -> float:
        """How far a box lies on a thing that is already known."""
        return max(
            (containment(box, known) for known in [*self._placed, *(held.box for held in self._held)]), default=0
        )

    def _take(self, window: Box) -> bool:
        """Hold the thing in the window, if there is one. With no outline to go by, it must pass a higher bar."""
        bar = THRESHOLD if self._recognizer.framing.backdrop else CONFIDENT_SCORE
        for guesses in self._outlines(window):
            free = [guess for guess in guesses if self._taken(guess.box) < 0.15]
            scores = [self._recognize(guess).score for guess in free]
            if scores and max(scores) >= bar:
                self._held.append(region := free[scores.index(max(scores))])
                self._background.mark_foreground(region)
                self._unsettled = True
                return True
        return False

    def _outlines(self, window: Box) -> Iterator[list[Region]]:
        """Guesses at where in the window the thing is: the exact kinds first."""
        framing, shape = self._recognizer.framing, (SIDE, SIDE)
        glance = self._recognizer.recognize(crop(self._frame, window), top=1)
        yield [
            box_region(absolute_box(window, thing.box), shape) for thing in glance.objects if thing.box != WHOLE_FRAME
        ]
        if framing.backdrop and glance.score > _WORTH_CUTTING:
            cuts = (grabcut_region(self._frame, expand_box(window, margin), shape) for margin in _CUT_MARGINS)
            yield [cut for cut in cuts if cut]
        yield [box_region(expand_box(window, (framing.fill - 1) / 2), shape)]


def _without_parts(whole: Result, answers: list[tuple[Region, Result]]) -> list[tuple[Region, Result]]:
    """A thing that fills the view breaks into regions wherever it resembles the background. They are not things."""
    alike = [result for _, result in answers if result.label == whole.label]
    if sum(cv2.countNonZero(region.mask) for region, _ in answers) > _LARGEST * SIDE**2:
        return [(region, EMPTY_RESULT) for region, _ in answers]
    if len(alike) == 1 and alike[0].score > whole.score:
        return answers
    return [(region, EMPTY_RESULT if result in alike else result) for region, result in answers]


def _best_regions(answers: list[tuple[Region, Result]]) -> list[Region]:
    """Those that were recognised, each once. One that lies in several others would multiply from frame to frame."""
    ranked = sorted((answer for answer in answers if answer[1].objects), key=lambda answer: -answer[1].score)
    return list({region.box: region for region, _ in ranked}.values())[:MOST_REGIONS]


def _union(regions: list[Region]) -> Mask:
    return reduce(np.bitwise_or, (region.mask for region in regions), np.zeros((SIDE, SIDE), np.uint8))
