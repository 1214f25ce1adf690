"""Judgements kept with a gallery: one JSON file for each picture that was searched for."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from unicodedata import normalize

import msgspec
import numpy as np
from scipy import sparse

from edge_agent.errors import FalcnError
from edge_agent.storage import replacing
from trainer.gallery.folder import OWN_FOLDER

FORMAT = 1


class _Judgements(msgspec.Struct, frozen=True):
    format: int
    relevant: list[str] = []
    irrelevant: list[str] = []


def save_verdicts(gallery: Path, search: str, verdicts: Mapping[str, bool]) -> Path:
    """Add to what is saved for this search. The later verdict on a photo holds."""
    path = _folder(gallery) / f"{search}.json"
    verdicts = {**(_read(path) if path.exists() else {}), **verdicts}
    relevant, irrelevant = ([name for name in sorted(verdicts) if verdicts[name] is kind] for kind in (True, False))
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(_Judgements(FORMAT, relevant, irrelevant))) + b"\n")
    return path


def read_verdicts(gallery: Path, names: Sequence[str]) -> sparse.csr_array | None:
    """Photos x searches, with 1 for relevant and -1 for irrelevant, or None if none of these photos was judged."""
    numbers = {normalize("NFC", name): number for number, name in enumerate(names)}
    searches = [_read(path) for path in sorted(_folder(gallery).glob("[!.]*.json"))]
    entries = [
        (1 if relevant else -1, numbers[spelled], search)
        for search, verdicts in enumerate(searches)
        for name, relevant in verdicts.items()
        if (spelled := normalize("NFC", name)) in numbers
    ]
    if not entries:
        return None
    signs, photos, columns = np.array(entries).T
    return sparse.csr_array((signs, (photos, columns)), (len(names), len(searches)))


def _folder(gallery: Path) -> Path:
    return gallery / OWN_FOLDER / "feedback"


def _read(path: Path) -> dict[str, bool]:
    try:
        saved = msgspec.json.decode(path.read_text("utf-8-sig"), type=_Judgements)
    except ValueError as error:
        raise FalcnError(f"{path}: these judgements are damaged, so mend or delete the file ({error})") from error
    if saved.format > FORMAT:
        raise FalcnError(f"{path} has format {saved.format}, and this release reads up to {FORMAT}: upgrade falcn")
    return dict.fromkeys(saved.relevant, True) | dict.fromkeys(saved.irrelevant, False)
