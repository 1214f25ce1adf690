"""Retrieval for things that fill only a part of the picture, each cropped to look like a gallery photo."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from edge_agent.modelfile.manifest import Framing
from edge_agent.pictures import Image
from edge_agent.pictures.backdrop import find_backdrop, foreground_mask
from edge_agent.pictures.boxes import absolute_box, area, clip_box, crop, expand_box
from edge_agent.pictures.cleaning import shrink
from edge_agent.pictures.masks import Region, connected_regions, grabcut_region
from edge_agent.recognition.cropping import crop_window, replace_background
from edge_agent.recognition.merging import merge_results
from edge_agent.recognition.retriever import (
    CONFIDENT_SCORE,
    EMPTY_RESULT,
    HOPELESS_SCORE,
    Query,
    Retriever,
    run_retrievers,
)
from edge_agent.results import THRESHOLD, WHOLE_FRAME, Box, Result

_INSETS = (0.08, 0.0, 0.08, 0.16)
"""For a located box and its three quarter turns. The box has a photo's margin, which most training views crop off."""
_SPLIT_SIDE = 128
_MOST_COVERED = 0.3
_SMALL = 0.45
"""A thing whose own view would take less of the picture than this gains from one."""


def retrieve_region(region: Region, retrievers: Sequence[Retriever], framing: Framing, query: Query) -> Result:
    """Run the retrievers on crops of a region, and give the best result, with boxes in fractions of the picture."""
    best = EMPTY_RESULT
    for cropped, view in _crop_queries(region, framing, query):
        best = max(
            _in_picture_coordinates(run_retrievers(retrievers, cropped), view, region),
            best,
            key=lambda result: result.score,
        )
        if not HOPELESS_SCORE < best.score < CONFIDENT_SCORE:
            break
    return best


def retrieve_box(box: Box, retriever: Retriever, framing: Framing, query: Query, *, any_way_up: bool) -> Result:
    """Recognise what the locator has found in a box, and give the result with that box.

    With a plain backdrop, the box is the thing's own. If the crop leaves doubt, the thing is cut out and put on it.
    `any_way_up` also tries the crop turned, at four times the cost.
    """
    views = (view_of(box, query.picture, framing, turns=turns) for turns in range(len(_INSETS)))
    upright, *turned = (np.rot90(crop(query.picture, view), turns) for turns, view in enumerate(views))
    result = retriever.retrieve(query._replace(picture=upright, turned=turned if any_way_up else ()), EMPTY_RESULT)
    if (
        framing.backdrop
        and result.score < CONFIDENT_SCORE
        and (region := grabcut_region(query.picture, clip_box(*box)))
    ):
        alone = next(_crop_queries(region, framing, query))[0]
        result = max(result, retriever.retrieve(alone, EMPTY_RESULT), key=lambda result: result.score)
    return replace(result, objects=[replace(thing, box=clip_box(*box)) for thing in result.objects])


def view_of(box: Box, picture: Image, framing: Framing, *, outlined: bool = False, turns: int = 0) -> Box:
    """Give the part of a picture that a thing is judged by. The box of one that is `outlined` has no margin."""
    if box == WHOLE_FRAME:
        return box
    has_margin = not (outlined or framing.backdrop)
    return expand_box(box, -_INSETS[turns]) if has_margin else clip_box(*crop_window(picture, box, framing))


def _crop_queries(region: Region, framing: Framing, query: Query) -> Iterator[tuple[Query, Box]]:
    """The thing alone on the gallery's backdrop, if it has one, and then as it is, since the mask may be poor."""
    frame = query.picture
    view = crop_window(frame, region.box, framing)
    if framing.backdrop:
        yield query._replace(picture=replace_background(frame, region, view, framing.backdrop)), view
    yield query._replace(picture=crop(frame, clip_box(*view))), clip_box(*view)


class BackdropRetriever:
    """Segments the small things on a plain backdrop and recognises each, if the whole picture was unknown."""

    def __init__(self, retriever: Retriever, framing: Framing) -> None:
        self._retrievers, self._framing = [retriever], framing

    def retrieve(self, query: Query, previous: Result) -> Result:
        if previous.score >= THRESHOLD or not (backdrop := find_backdrop(query.picture, _MOST_COVERED)):
            return previous
        regions = connected_regions(foreground_mask(shrink(query.picture, _SPLIT_SIDE), backdrop))
        if any(area(clip_box(*crop_window(query.picture, region.box, self._framing))) > _SMALL for region in regions):
            return previous
        results = [retrieve_region(region, self._retrievers, self._framing, query) for region in regions]
        return merge_results([*results, previous], query.top)


def _in_picture_coordinates(result: Result, view: Box, region: Region) -> Result:
    boxes = (region.box if thing.box == WHOLE_FRAME else absolute_box(view, thing.box) for thing in result.objects)
    return replace(result, objects=[replace(t, box=box) for t, box in zip(result.objects, boxes, strict=True)])
