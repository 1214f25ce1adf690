"""A model file for other runtimes."""

from pathlib import Path

from edge_agent.modelfile.archive import open_model, write_model
from edge_agent.storage import replacing
from trainer.training.saving import check_target, for_runtime


def convert(path: Path, wanted: str, output: Path) -> None:
    """Write the model with its graphs as `onnx`, `tflite` or `both`, once what is new has passed the model's exam."""
    check_target(output)
    with open_model(path) as model:
        parts = {name: model.read(name) for name in model.manifest.parts}
    parts = for_runtime(model.manifest, parts, wanted)
    with replacing(output) as draft, draft.open("wb") as file:
        write_model(file, model.manifest, parts)
