"""The small copies of its gallery's photos that a model file holds."""

from pathlib import Path

from edge_agent.modelfile.archive import open_model
from edge_agent.modelfile.tables import Packed, PhotoTable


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
