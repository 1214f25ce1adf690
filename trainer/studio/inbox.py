"""The pictures that devices have sent, in groups that probably show one thing."""

from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from edge_agent.encoders import classic
from edge_agent.errors import PictureError
from trainer.clustering import sort_photos
from trainer.graphs.encoders.loading import load_encoders
from trainer.progress import Progress
from trainer.studio.library import Item, Library
from trainer.studio.models import Models

_LARGEST_FACTS_BYTES = 1 << 16
_UNREADABLE = -1


class Facts(Struct, frozen=True):
    """What the device said of a picture. One that was put there by hand has none."""

    kind: str | None = None
    device: str | None = None
    time: str | None = None
    guess: str | None = None


class Group(Struct, frozen=True):
    """`guess` is the label that the devices gave most of its pictures, and `time` that of the newest."""

    id: int
    names: list[str]
    kinds: dict[str, int]
    devices: list[str]
    time: str | None
    guess: str | None


class Inbox:
    """Groups stay as they are while the user works through them, and change only when `sort` is called."""

    def __init__(self, library: Library, models: Models) -> None:
        self._library, self._models = library, models
        self._cluster_of: dict[str, int] = {}

    def sort(self, progress: Progress) -> None:
        """With the model's own encoders, which see as the devices do and need no download."""
        items, model = self._items(), self._models.get()
        encoders = model.encoders() if model else load_encoders([classic.NAME])
        placements = sort_photos([item.photo for item in items], encoders, progress) if items else []
        self._cluster_of = {
            item.name: _UNREADABLE if isinstance(placement, PictureError) else placement.cluster
            for item, placement in zip(items, placements, strict=True)
        }

    def groups(self) -> tuple[list[Group], list[str]]:
        """Those of the last sorting, and the names of the pictures that have come since."""
        cluster_of, items, members = self._cluster_of, self._items(), defaultdict(list)
        for item in items:
            if item.name in cluster_of:
                members[cluster_of[item.name]].append(item)
        groups = [self._group(cluster, members[cluster]) for cluster in sorted(members)]
        return groups, [item.name for item in items if item.name not in cluster_of]

    def _items(self) -> list[Item]:
        return [item for item in self._library.scan() if item.shelf == "inbox"]

    def _group(self, cluster: int, items: list[Item]) -> Group:
        told = [self._facts(item.photo.path.with_suffix(".json")) for item in items]
        guesses = Counter(facts.guess for facts in told if facts.kind in ("doubtful", "named"))
        return Group(
            id=cluster,
            names=[item.name for item in items],
            kinds=Counter(facts.kind for facts in told if facts.kind),
            devices=sorted({facts.device for facts in told if facts.device}),
            time=max((facts.time for facts in told if facts.time), default=None),
            guess=next((guess for guess, count in guesses.items() if 2 * count > len(items)), None),
        )

    def _facts(self, path: Path) -> Facts:
        if self._library.holds(path):
            with suppress(OSError, ValueError), path.open("rb") as file:
                return msgspec.json.decode(file.read(_LARGEST_FACTS_BYTES), type=Facts)
        return Facts()
