"""A model file for other runtimes."""

from pathlib import Path

from edge_agent.modelfile.archive import open_model, write_model
from edge_agent.storage import replacing
from trainer.training.retraining import EnrolledPhotosError, unfiled_photos
from trainer.training.saving import check_target, for_runtime
from trainer.training.thumbnails import Thumbnails


def convert(path: Path, wanted: str, output: Path) -> None:
    """Write the model with its graphs as `onnx`, `tflite` or `both`, once what is new has passed the self-test."""
    check_target(output)
    with open_model(path) as model:
        parts = {name: model.read(name) for name in model.manifest.parts}
    kept = Thumbnails(path).all()
    if lost := [photo for photo in unfiled_photos(output) if photo.thumbnail not in kept]:
        raise EnrolledPhotosError(output, lost, "Choose another name, or remove that file")
    parts = for_runtime(model.manifest, parts, wanted)
    with replacing(output) as draft, draft.open("wb") as file:
        write_model(file, model.manifest, parts)
