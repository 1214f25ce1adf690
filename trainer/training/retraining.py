"""What training over a model would lose."""

from pathlib import Path

from edge_agent.errors import ModelError
from edge_agent.modelfile.archive import open_model
from trainer.gallery.folder import read_gallery


def lost_labels(model: Path, gallery: Path, labels: str | Path | None = None) -> list[str]:
    """The model's labels, such as enrolled ones, of which the gallery has no photos. `labels` is as for training."""
    try:
        with open_model(model) as file:
            known = [label.name for label in file.manifest.labels]
    except ModelError:  # there is no model to lose
        return []
    taught = {photo.label for photo in read_gallery(gallery, labels).photos}
    return [name for name in known if name not in taught]
