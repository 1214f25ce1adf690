"""Merging several results for the same frame into one."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from edge_agent.pictures.boxes import area, containment, iou
from edge_agent.results import WHOLE_FRAME, Candidate, Neighbor, Result, Thing

_SAME_PLACE_IOU = 0.4
_PART_CONTAINMENT = 0.8


def merge_results(results: Sequence[Result], top: int) -> Result:
    """Merge results, keeping each label's and photo's best score, up to `top` of each, and one thing in each place.

    Of equals, the earlier result's comes first.
    """
    candidates: dict[str, Candidate] = {}
    for candidate in sorted((c for result in results for c in result.candidates), key=lambda c: -c.score):
        candidates.setdefault(candidate.label, candidate)
    # A near photo counts for little if the result that lists it has recognised nothing.
    best_first = sorted(results, key=lambda result: -result.score)
    neighbors: dict[str, Neighbor] = {}
    for neighbor in _nearest_first(best_first):
        neighbors.setdefault(neighbor.image, neighbor)
    things = _suppress_overlaps([thing for result in results for thing in result.objects])
    label, details = (things[0].label, things[0].details) if things else (None, {})
    best = best_first[0]
    return Result(
        label, best.score, best.cluster, [*candidates.values()][:top], [*neighbors.values()][:top], things, details
    )


def without_guess(whole: Result, located: Sequence[Result]) -> Result:
    """Give the whole picture's result less its own guess, if other things have been located in the picture.

    They account for what it looks like. A guess that agrees with one of them stays.
    """
    labels = {thing.label for result in located for thing in result.objects}
    guess = next((thing for thing in whole.objects if thing.box == WHOLE_FRAME), None)
    if not labels or not guess or guess.label in labels:
        return whole
    things = [thing for thing in whole.objects if thing is not guess]
    candidates = [candidate for candidate in whole.candidates if candidate.label in {thing.label for thing in things}]
    return replace(
        whole, score=max((thing.score for thing in things), default=0.0), candidates=candidates, objects=things
    )


def held_to(threshold_of: Callable[[str | None], float], result: Result) -> Result:
    """Give the result without the things that score under their own label's threshold."""
    things = [thing for thing in result.objects if thing.score >= threshold_of(thing.label)]
    if len(things) == len(result.objects):
        return result
    if not things:
        return replace(result, label=None, objects=[], details={})
    return replace(result, label=things[0].label, score=things[0].score, objects=things, details=things[0].details)


def about(thing: Thing, result: Result) -> Result:
    """Give the result with one of its things put first, at its own score, and the other things left out."""
    leads = thing.label == result.label
    others = [candidate for candidate in result.candidates if leads and candidate.label != thing.label]
    candidates = [Candidate(thing.label, thing.score)] if thing.label is not None else []
    return replace(
        result,
        label=thing.label,
        score=thing.score,
        candidates=candidates + [Candidate(other.label, min(other.score, thing.score)) for other in others],
        neighbors=[neighbor for neighbor in result.neighbors if leads or neighbor.label == thing.label],
        objects=[replace(thing, details={})],
        details=thing.details,
    )


def _nearest_first(results: Sequence[Result]) -> list[Neighbor]:
    trusted = [results[0], *(result for result in results[1:] if result.objects)]
    return sorted((neighbor for result in trusted for neighbor in result.neighbors), key=lambda near: -near.similarity)


def _suppress_overlaps(things: list[Thing]) -> list[Thing]:
    """Non-maximum suppression, best first. A thing that was seen twice keeps the better score and the tighter box."""
    kept: list[Thing] = []
    for thing in sorted(things, key=lambda thing: -thing.score):
        for place, better in enumerate(kept):
            if better.label == thing.label and containment(better.box, thing.box) >= _PART_CONTAINMENT:
                kept[place] = Thing(better.label, better.score, min(better.box, thing.box, key=area), better.details)
                break
            if iou(better.box, thing.box) >= _SAME_PLACE_IOU:
                break
        else:
            kept.append(thing)
    return kept
