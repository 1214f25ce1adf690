"""The small copies of its gallery's photos that a model file holds."""

import hashlib
from pathlib import Path

from edge_agent.modelfile.archive import open_model
from edge_agent.modelfile.tables import Packed, PhotoTable

STRANGERS_PART = "strangers"
"""Lists the digests of the user's strangers that the model was trained on. Their pictures are not in the file."""


def digest_of(thumbnail: bytes) -> str:
    """Give what a photo is known by, whatever its file is called."""
    return hashlib.sha256(thumbnail).hexdigest()[:16]


def learnt_photos(model: Path) -> set[str]:
    """Give the digests of the photos and the strangers that a model was trained on."""
    with open_model(model) as file:
        jpegs = file.table("thumbnails", Packed)
        strangers = file.table(STRANGERS_PART, set[str]) if STRANGERS_PART in file.manifest.parts else set()
    return strangers | {digest_of(jpegs[number]) for number in range(len(jpegs))}


class Thumbnails:
    """A model file's JPEG thumbnails, looked up by the photo's path within the gallery."""

    def __init__(self, model: Path) -> None:
        with open_model(model) as file:
            paths, self._jpegs = file.table("photos", PhotoTable).paths, file.table("thumbnails", Packed)
        self._numbers = {paths[number].decode(): number for number in range(len(paths))}

    def __getitem__(self, image: str) -> bytes:
        return self._jpegs[self._numbers[image]]

    def all(self) -> set[bytes]:
        """Give the set of all the JPEGs."""
        return {self._jpegs[number] for number in range(len(self._jpegs))}
