"""The names behind a model's numbers for photos and labels."""

from edge_agent.modelfile.archive import ModelFile
from edge_agent.modelfile.tables import NO_LABEL, PhotoTable
from edge_agent.results import Box, Neighbor, Thing


class Catalog:
    """Looks up the paths, labels and details behind a model's photo numbers."""

    def __init__(self, model: ModelFile) -> None:
        photos = model.table("photos", PhotoTable)
        self.labels = tuple(label.name for label in model.manifest.labels)
        self.label_numbers = photos.label_numbers()
        if not NO_LABEL <= self.label_numbers.min() <= self.label_numbers.max() < len(self.labels):
            raise ValueError("a photo has a label that the model lacks")
        self._paths = photos.paths
        self._details = {label.name: label.details for label in model.manifest.labels if label.details}

    def label_of(self, photo: int) -> str | None:
        """Give the label of the photo with this number, or None if it has none."""
        number = self.label_numbers.item(photo)
        return None if number == NO_LABEL else self.labels[number]

    def neighbor(self, photo: int, similarity: float) -> Neighbor:
        """Build the `Neighbor` for a photo's number, with the similarity clipped to the range from 0 to 1."""
        return Neighbor(
            self._paths[photo].decode(errors="replace"), self.label_of(photo), round(min(max(similarity, 0.0), 1.0), 4)
        )

    def thing(self, label: str | None, score: float, box: Box) -> Thing:
        """Build a `Thing`, with its label's details filled in."""
        return Thing(label, score, box, dict(self._details.get(label, ())) if label else {})
