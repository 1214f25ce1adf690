"""Retrieval for things that fill only a part of the picture, by showing each as the gallery's photos show theirs."""

from collections.abc import Sequence

from msgspec.structs import replace

from edge_agent.foreground.backdrop import backdrop_of, split
from edge_agent.foreground.regions import Region, painted, regions_of, window
from edge_agent.modelfile.manifest import Framing
from edge_agent.pictures.boxes import area, clipped, crop, within
from edge_agent.pictures.cleaning import shrink
from edge_agent.results import WHOLE_FRAME, Box, Result
from edge_agent.retrieval import Query, Retriever, ask
from edge_agent.retrieval.merging import merged

SURE = 0.85
"""A score that no second look need improve on."""
_SPLIT_SIDE = 128
_SMALL = 0.45
"""A thing whose own view would take less of the picture than this gains from one."""


def ask_about(region: Region, retrievers: Sequence[Retriever], framing: Framing, query: Query) -> Result:
    """The answer for one region, with boxes in fractions of the whole picture."""
    frame, results = query.picture, list[Result]()
    view = window(frame, region.box, framing)
    if framing.backdrop:
        alone = ask(retrievers, query._replace(picture=painted(frame, region, view, framing.backdrop)))
        results.append(_placed(alone, view, region))
    if not results or results[0].score < SURE:  # the mask may be poor
        view = clipped(*view)
        results.append(_placed(ask(retrievers, query._replace(picture=crop(frame, view))), view, region))
    return max(results, key=lambda result: result.score)


class OnBackdrop:
    """Takes a second look at each small thing on a plain backdrop, where the whole picture left doubt."""

    def __init__(self, retriever: Retriever, framing: Framing) -> None:
        self._retrievers, self._framing = [retriever], framing

    def retrieve(self, query: Query, so_far: Result) -> Result:
        if so_far.score >= SURE or not (backdrop := backdrop_of(query.picture)):
            return so_far
        regions = regions_of(split(shrink(query.picture, _SPLIT_SIDE), backdrop))
        if any(area(clipped(*window(query.picture, region.box, self._framing))) > _SMALL for region in regions):
            return so_far
        results = [ask_about(region, self._retrievers, self._framing, query) for region in regions]
        return merged([*results, so_far], query.top)


def _placed(result: Result, view: Box, region: Region) -> Result:
    boxes = (region.box if thing.box == WHOLE_FRAME else within(view, thing.box) for thing in result.objects)
    return replace(result, objects=[replace(t, box=box) for t, box in zip(result.objects, boxes, strict=True)])
