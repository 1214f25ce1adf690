"""A model file for other runtimes."""

from pathlib import Path

from edge_agent.modelfile.archive import open_model, write_model
from edge_agent.storage import replacing
from edge_agent.updates.exam import take_exam
from trainer.graphs.formats import in_formats
from trainer.training.saving import check_target


def convert(path: Path, wanted: str, output: Path) -> None:
    """Write the model with its graphs as `onnx`, `tflite` or `both`, once it has passed its own exam so."""
    check_target(output)
    with open_model(path) as model:
        parts = {name: model.read(name) for name in model.manifest.parts}
    with replacing(output) as draft:
        with draft.open("wb") as file:
            write_model(file, model.manifest, in_formats(parts, wanted))
        with open_model(draft) as converted:
            take_exam(converted)
