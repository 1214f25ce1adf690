"""A model's bags kept on disk by their thumbnails' content, so that after training only new photos are described."""

import hashlib
import os
import zipfile
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import numpy as np

from edge_agent.modelfile.tables import Packed
from edge_agent.pictures.files import decode_picture
from edge_agent.storage import replacing
from trainer.arrays import Array
from trainer.caches import cache_folder
from trainer.feedback.bags import BAG, describe
from trainer.progress import Progress, track

_KEYED_SOURCES = (
    "feedback/bags.py",
    *(f"segmenting/{name}.py" for name in ("__init__", "methods", "pixels", "seeding")),
)
"""The code that decides what a bag holds. It is part of the key, so no release reads another's stale entries."""


def load_bags(model: Path, thumbnails: Packed, progress: Progress) -> Array:
    """Give the `BAG` record of each thumbnail, computing those that are not cached. A disk error costs only time."""
    path = _cache_file(model)
    digests = np.array([hashlib.sha256(thumbnails[photo]).hexdigest()[:24] for photo in range(len(thumbnails))], "S")
    bags, missing = np.empty(len(digests), BAG), np.ones(len(digests), bool)
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), path.open("rb") as file:
        kept = np.load(file)
        rows = {digest: row for row, digest in enumerate(kept["digests"].tolist())}
        found = np.array([rows.get(digest, -1) for digest in digests.tolist()])
        bags[found >= 0] = kept["bags"][found[found >= 0]]
        missing = found < 0
    if not missing.any():
        return bags
    try:
        for photo in track(np.flatnonzero(missing).tolist(), "Finding regions", int(missing.sum()), progress):
            bags[photo], missing[photo] = describe(decode_picture(thumbnails[photo])), False
    finally:  # after Ctrl-C, the next call goes on from here
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft, draft.open("wb") as target:
                np.savez(target, digests=digests[~missing], bags=bags[~missing])
    return bags


def _cache_file(model: Path) -> Path:
    key = hashlib.sha256(os.fsencode(model.resolve()))
    for name in _KEYED_SOURCES:
        key.update(files("trainer").joinpath(name).read_bytes())
    return cache_folder() / "regions" / f"{key.hexdigest()[:16]}.npz"
