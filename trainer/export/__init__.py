"""A model as one ONNX or TFLite graph for other programs, with the files that explain it.

>>> export("shop.falcn", "exported", format="tflite")
"""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from edge_agent.errors import FalcnError
from edge_agent.modelfile.archive import open_model
from edge_agent.modelfile.manifest import Manifest
from edge_agent.recognition import locator, states
from edge_agent.runtime.base import ONNX, TFLITE
from edge_agent.storage import StrPath, replacing
from trainer.export.description import FORMAT, Description, check_replaceable, checksum, read_description
from trainer.export.fusion import Subgraphs, fused_onnx, fused_tflite
from trainer.graphs.formats import check_format

_FUSERS = {ONNX: fused_onnx, TFLITE: fused_tflite}


class Exported(NamedTuple):
    """The files written, and what a user should know about them."""

    files: list[Path]
    remarks: list[str]


def export(model: StrPath, output: StrPath, format: str = ONNX) -> Exported:  # noqa: A002 - as the command's flag
    """Write the model as `model.onnx` or `model.tflite` into the folder `output`, with `model.json` and `labels.txt`.

    The two graphs share the other files. So if the folder holds another model's export in the other format, that is
    written anew too: its numbers would stand for the wrong labels. A file that no export wrote, or that was changed
    since, is never replaced: `FalcnError` names it, and nothing is written.
    """
    check_format(format)
    folder = Path(output)
    if folder.exists() and not folder.is_dir():
        raise FalcnError(f"{folder} is a file: name a folder for the export")
    with open_model(model) as file:
        subgraphs, manifest = Subgraphs(file), file.manifest
    graphs, earlier = {f"model.{format}": _FUSERS[format](subgraphs)}, read_description(folder)
    other = TFLITE if format == ONNX else ONNX
    if earlier and earlier.model != file.id and (stale := folder / f"model.{other}").exists():
        try:
            check_format(other)
            graphs[stale.name] = _FUSERS[other](subgraphs)
        except FalcnError as error:
            raise FalcnError(f"{stale} is another model's, and cannot be renewed ({error}): remove it") from error
    checksums = earlier.sha256 if earlier and earlier.model == file.id else {}
    checksums = checksums | {name: checksum(graph) for name, graph in graphs.items()}
    description = Description(FORMAT, file.id, list(dict.fromkeys(subgraphs.inputs)), manifest.labels, checksums)
    contents = {folder / name: content for name, content in (graphs | description.files()).items()}
    check_replaceable(contents, earlier)
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as drafts:  # all are written before any takes its place, so a full disk leaves no mixture
        for path, content in contents.items():
            drafts.enter_context(replacing(path)).write_bytes(content)
    return Exported(list(contents), _remarks(manifest, subgraphs))


def _remarks(manifest: Manifest, subgraphs: Subgraphs) -> list[str]:
    remarks = [
        f"'{entry.name}' is code, not a network, so the graph takes its features as the input '{given.name}'."
        for entry, given in zip(manifest.all_encoders, subgraphs.inputs, strict=True)
        if not entry.part
    ]
    if manifest.second_look:
        remarks.append("The graph runs the larger network on every picture; the agent does so only when in doubt.")
    if manifest.keypoint_scale:
        remarks.append("Keypoint matching stays behind: the graph names only things that fill the picture.")
    if locator.PART in manifest.parts:
        remarks.append("The locator stays behind: crop each thing out of a cluttered picture before the graph sees it.")
    if states.PART in manifest.parts:
        remarks.append(
            "The state classifier stays behind: the graph judges the whole picture, and misses small changes."
        )
    if manifest.labels and manifest.framing.backdrop:
        remarks.append("The agent cuts things out of a scene to match the gallery's backdrop; the graph does not.")
    if not manifest.labels:
        remarks.append("The model has no labels, so the graph ends at the embedding and its cluster.")
    return remarks
