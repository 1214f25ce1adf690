"""Writing a fitted model, and proving that the file works."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from edge_agent.encoders import Encoder
from edge_agent.errors import FalcnError, ModelError
from edge_agent.modelfile.archive import in_memory, write_model
from edge_agent.modelfile.manifest import FORMAT, EncoderEntry, Manifest
from edge_agent.modelfile.tables import Packed, PhotoTable
from edge_agent.recognizer import Recognizer
from edge_agent.retrieval import keypoints
from edge_agent.runtime.choice import SUFFIX
from edge_agent.storage import replacing
from edge_agent.updates.exam import take_exam, with_exam
from trainer.graphs.formats import in_formats
from trainer.graphs.parts import head_graph, projection_graph, routing_graph
from trainer.progress import Progress, track
from trainer.training.fitting import FittedModel
from trainer.training.material import Material

_CHECKED_PHOTOS = 8


def check_target(path: Path) -> None:
    """Refuse, before the long work, an output that cannot be written or that holds something other than a model."""
    if path.is_dir():
        raise FalcnError(f"{path} is a folder: name the model file, such as {path / 'model.falcn'}")
    if not path.parent.is_dir():
        raise FalcnError(f"{path.parent}: no such folder for the model")
    if not os.access(path.parent, os.W_OK):
        raise FalcnError(f"{path.parent}: no permission to write the model there")
    if path.suffix != ".falcn" and path.exists() and path.stat().st_size:
        raise FalcnError(f"{path} exists and is not named as a model: choose a name that ends in .falcn")


def save_model(
    path: Path, encoders: Sequence[Encoder], material: Material, model: FittedModel, runtime: str, progress: Progress
) -> None:
    entries = [EncoderEntry(e.name, e.size, f"encoder-{i}" if e.graph else None) for i, e in enumerate(encoders)]
    parts = {entry.part: e.graph for entry, e in zip(entries, encoders, strict=True) if entry.part and e.graph}
    first, *voters = model.committee.members
    parts["routing"] = routing_graph(first.projection, model.clusters)
    if first.head:
        parts["head"] = head_graph(first.head)
    for number, voter in enumerate(voters, 1):
        parts[f"projection-{number}"] = projection_graph(voter.projection)
        parts[f"head-{number}"] = head_graph(voter.head)
    parts["index"] = msgspec.msgpack.encode(model.index)
    photos = PhotoTable.of([photo.name for photo in material.photos], material.gallery.labels)
    parts["photos"] = msgspec.msgpack.encode(photos)
    parts["thumbnails"] = msgspec.msgpack.encode(Packed.of(material.thumbnails))
    parts["report"] = msgspec.msgpack.encode(model.report)
    if model.keypoints:
        parts[keypoints.PART] = msgspec.msgpack.encode(model.keypoints.table)
    keypoint_scale = model.keypoints.scale if model.keypoints else None
    manifest = Manifest(
        FORMAT, entries, material.labels, model.scale, {}, material.framing, keypoint_scale, bool(voters)
    )
    parts = for_runtime(manifest, with_exam(manifest, parts), runtime)
    with replacing(path) as draft:
        with draft.open("wb") as file:
            write_model(file, manifest, parts)
        _verify(Recognizer.load(draft), material, model, progress)


def for_runtime(manifest: Manifest, parts: dict[str, bytes], runtime: str) -> dict[str, bytes]:
    """The parts with their graphs as `onnx`, `tflite` or `both`, once any TFLite ones have passed the model's exam."""
    converted = in_formats(parts, runtime)
    if any(name.endswith(SUFFIX) for name in converted):
        # With both formats, the exam would run on ONNX, which has not changed.
        examined = {name: data for name, data in converted.items() if name + SUFFIX not in converted}
        try:
            take_exam(in_memory(manifest, examined))
        except (ModelError, ValueError) as error:
            raise FalcnError(f"the model was not converted, since it then fails its test: {error}") from error
    return converted


def _verify(recognizer: Recognizer, material: Material, model: FittedModel, progress: Progress) -> None:
    """Ask the file for some of its own photos. It must find one as near as the float model says that the photo is."""
    checked = range(0, len(material.photos), -(-len(material.photos) // _CHECKED_PHOTOS))
    for number in track(checked, "Checking the file", len(checked), progress):
        photo = material.photos[number]
        found = recognizer.recognize(photo.read()).neighbors[0].similarity
        expected = float(model.committee.embeddings[number, 0] @ model.stored[number])
        if found < expected - 0.1:
            raise FalcnError(f"the new model does not find its own photo {photo.name}, so it was not saved")
