"""A model file for other runtimes."""

from pathlib import Path

from edge_agent.errors import FalcnError, ModelError
from edge_agent.modelfile.archive import in_memory, open_model, write_model
from edge_agent.runtime.choice import SUFFIX
from edge_agent.storage import replacing
from edge_agent.updates.exam import take_exam
from trainer.graphs.formats import in_formats
from trainer.training.saving import check_target


def convert(path: Path, wanted: str, output: Path) -> None:
    """Write the model with its graphs as `onnx`, `tflite` or `both`, once what is new has passed the model's exam."""
    check_target(output)
    with open_model(path) as model:
        parts = {name: model.read(name) for name in model.manifest.parts}
    parts = in_formats(parts, wanted)
    # With both formats, the exam would run on ONNX, which has not changed.
    examined = {name: data for name, data in parts.items() if name + SUFFIX not in parts}
    try:
        take_exam(in_memory(model.manifest, examined))
    except (ModelError, ValueError) as error:
        raise FalcnError(f"{path} was not converted, since the new model fails its test: {error}") from error
    with replacing(output) as draft, draft.open("wb") as file:
        write_model(file, model.manifest, parts)
