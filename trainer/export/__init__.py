"""A model as one ONNX or TFLite graph for other programs, with the files that explain it.

>>> export("shop.falcn", "exported", format="tflite")
"""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from edge_agent.errors import FalcnError
from edge_agent.modelfile.archive import open_model
from edge_agent.modelfile.manifest import Label
from edge_agent.runtime.base import ONNX, TFLITE
from edge_agent.storage import StrPath, replacing
from trainer.export.fusion import Input, Subgraphs, fused_onnx, fused_tflite
from trainer.graphs.formats import check_format

FORMAT = 1
_FUSERS = {ONNX: fused_onnx, TFLITE: fused_tflite}
_DESCRIPTION = "model.json"


class Description(msgspec.Struct, frozen=True):
    """The export's `model.json`."""

    format: int
    model: str
    inputs: list[Input]
    labels: list[Label]


class Exported(NamedTuple):
    """The files written, and what a user should know about them."""

    files: list[Path]
    remarks: list[str]


def export(model: StrPath, output: StrPath, format: str = ONNX) -> Exported:  # noqa: A002 - as the command's flag
    """Write the model as `model.onnx` or `model.tflite` into the folder `output`, with `model.json` and `labels.txt`.

    The two graphs share the other files. So if the folder holds another model's export in the other format, that is
    written anew too: its numbers would stand for the wrong labels.
    """
    check_format(format)
    folder = Path(output)
    if folder.exists() and not folder.is_dir():
        raise FalcnError(f"{folder} is a file: name a folder for the export")
    with open_model(model) as file:
        subgraphs, manifest = Subgraphs(file), file.manifest
    description = Description(FORMAT, file.id, list(dict.fromkeys(subgraphs.inputs)), manifest.labels)
    contents = {folder / f"model.{format}": _FUSERS[format](subgraphs)}
    other = TFLITE if format == ONNX else ONNX
    if (stale := folder / f"model.{other}").exists() and _exported_from(folder) not in (None, file.id):
        try:
            check_format(other)
            contents[stale] = _FUSERS[other](subgraphs)
        except FalcnError as error:
            raise FalcnError(f"{stale} is another model's, and cannot be renewed ({error}): remove it") from error
    contents |= {
        folder / _DESCRIPTION: msgspec.json.format(msgspec.json.encode(description)) + b"\n",
        folder / "labels.txt": "".join(f"{' '.join(label.name.splitlines())}\n" for label in manifest.labels).encode(),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        with replacing(path) as draft:
            draft.write_bytes(content)
    remarks = [
        f"'{entry.name}' is code, not a network, so the graph takes its features as the input '{given.name}'."
        for entry, given in zip(manifest.encoders, subgraphs.inputs, strict=True)
        if not entry.part
    ]
    if manifest.keypoint_scale:
        remarks.append("Keypoint matching stays behind: the graph names only things that fill the picture.")
    if manifest.labels and manifest.framing.backdrop:
        remarks.append("The agent cuts things out of a scene to match the gallery's backdrop; the graph does not.")
    if not manifest.labels:
        remarks.append("The model has no labels, so the graph ends at the embedding and its cluster.")
    return Exported(list(contents), remarks)


def _exported_from(folder: Path) -> str | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((folder / _DESCRIPTION).read_bytes(), type=Description).model
    return None
