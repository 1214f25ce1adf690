"""Judgements kept with a gallery: one JSON file for each picture that was searched for.

A verdict is about what a photo shows. It follows the photo when that is moved, and never passes to another of its name.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from unicodedata import normalize

import msgspec
import numpy as np
from scipy import sparse

from edge_agent.errors import FalcnError
from edge_agent.storage import replacing
from trainer.gallery.folder import OWN_FOLDER
from trainer.gallery.videos import split_frame_name

FORMAT = 1
_HASHED_BYTES = 1 << 20


class _Judgements(msgspec.Struct, frozen=True):
    format: int
    relevant: list[str] = []
    irrelevant: list[str] = []
    contents: dict[str, str] = {}
    """What tells each photo from others. Without it, the name alone counts."""

    def verdicts(self) -> dict[str, bool]:
        return dict.fromkeys(self.relevant, True) | dict.fromkeys(self.irrelevant, False)


def save_verdicts(gallery: Path, search: str, verdicts: Mapping[str, bool]) -> Path:
    """Add verdicts, by photo name, to the file of this search, and give its path. A photo's later verdict holds."""
    path = feedback_of(gallery) / f"{search}.json"
    saved = _read(path) if path.exists() else _Judgements(FORMAT)
    contents = {name: content for name in verdicts if (content := _content_of(gallery, name))}
    earlier = {
        name: verdict
        for name, verdict in saved.verdicts().items()
        if name not in verdicts and saved.contents.get(name) not in contents.values()
    }
    contents |= {name: content for name, content in saved.contents.items() if name in earlier}
    verdicts = earlier | dict(verdicts)
    relevant, irrelevant = ([name for name in sorted(verdicts) if verdicts[name] is kind] for kind in (True, False))
    text = msgspec.json.encode(_Judgements(FORMAT, relevant, irrelevant, dict(sorted(contents.items()))))
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.format(text) + b"\n")
    return path


def read_verdicts(gallery: Path, names: Sequence[str]) -> sparse.csr_array | None:
    """Read the saved verdicts on the photos `names`, as photos x searches, with 1 for relevant and -1 for irrelevant.

    Gives None if none of these photos was judged.
    """
    searches, photos = (
        [_read(path) for path in sorted(feedback_of(gallery).glob("[!.]*.json"))],
        _Photos(gallery, names),
    )
    signs = {
        (number, search): 1 if relevant else -1
        for search, saved in enumerate(searches)
        for name, relevant in saved.verdicts().items()
        if (number := photos.find(name, saved.contents.get(name))) is not None
    }
    if not signs:
        return None
    return sparse.csr_array((list(signs.values()), tuple(np.array(list(signs)).T)), (len(names), len(searches)))


def feedback_of(gallery: Path) -> Path:
    """Give the folder in which a gallery keeps its judgements."""
    return gallery / OWN_FOLDER / "feedback"


class _Photos:
    """Finds a judged photo's number. Only files of the right size are read."""

    def __init__(self, gallery: Path, names: Sequence[str]) -> None:
        self._gallery, self._names = gallery, names
        self._numbers = {normalize("NFC", name): number for number, name in enumerate(names)}
        self._content = cache(lambda number: _content_of(gallery, names[number]))

    def find(self, name: str, content: str | None) -> int | None:
        named = self._numbers.get(normalize("NFC", name))
        if content is None or (named is not None and self._content(named) == content):
            return named
        return next((n for n in self._by_size[content.partition(":")[0]] if self._content(n) == content), None)

    @cached_property
    def _by_size(self) -> defaultdict[str, list[int]]:
        numbers = defaultdict(list)
        for number, name in enumerate(self._names):
            with suppress(OSError):
                numbers[str(_locate(self._gallery, name)[0].stat().st_size)].append(number)
        return numbers


def _content_of(gallery: Path, name: str) -> str | None:
    """The file's size, a hash of its start, and for a video's frame the moment."""
    path, moment = _locate(gallery, name)
    with suppress(OSError), path.open("rb") as file:
        return f"{path.stat().st_size}:{hashlib.sha256(file.read(_HASHED_BYTES)).hexdigest()[:16]}{moment}"
    return None


def _locate(gallery: Path, name: str) -> tuple[Path, str]:
    file, moment = split_frame_name(name)
    return gallery / file, moment


def _read(path: Path) -> _Judgements:
    try:
        saved = msgspec.json.decode(path.read_text("utf-8-sig"), type=_Judgements)
    except ValueError as error:
        raise FalcnError(f"{path}: these judgements are damaged, so mend or delete the file ({error})") from error
    if saved.format > FORMAT:
        raise FalcnError(f"{path} has format {saved.format}, and this release reads up to {FORMAT}: upgrade falcn")
    return saved
