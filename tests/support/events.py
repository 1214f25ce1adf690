"""Results and events made by hand, for tests of pure logic."""

from msgspec.structs import asdict

from edge_agent.protocol.events import Event, timestamp
from edge_agent.results import WHOLE_FRAME, Candidate, Neighbor, Result, Thing

LEAVE = 0.27


def scores(**by_label):
    """What a recognizer with the threshold `LEAVE` says of a whole frame."""
    candidates = sorted((Candidate(*pair) for pair in by_label.items()), key=lambda candidate: -candidate.score)
    best = candidates[0]
    objects = [Thing(best.label, best.score, WHOLE_FRAME)] if best.score >= LEAVE else []
    neighbors = [Neighbor(f"{best.label}/1.jpg", best.label, 0.8)]
    return Result(best.label if objects else None, best.score, 0, candidates, neighbors, objects)


def event(kind="end", appearance="a", camera="camera"):
    where = {"device": "shop", "camera": camera, "model": "m"}
    return Event(id=appearance, type=kind, time=timestamp(), **where, **asdict(scores(tea=0.9)))
