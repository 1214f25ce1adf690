"""Writing a fitted model, and proving that the file works."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from edge_agent.encoders import Encoder
from edge_agent.errors import FalcnError, ModelError
from edge_agent.modelfile.archive import in_memory, open_model, write_model
from edge_agent.modelfile.manifest import FORMAT, EncoderEntry, Manifest, SecondLook
from edge_agent.modelfile.tables import Packed, PhotoTable
from edge_agent.pictures.saving import read_header
from edge_agent.recognition import keypoints, second_look
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.recognition.self_test import CROPS_PART, run_self_test, with_self_test
from edge_agent.runtime.base import TFLITE_SUFFIX
from edge_agent.storage import replacing
from trainer.encoding.photos import thumbnail
from trainer.graphs.backbone import backbone_encoder
from trainer.graphs.formats import in_formats
from trainer.progress import Progress, track
from trainer.training.data import TrainingData
from trainer.training.fitting import FittedModel
from trainer.training.locating.parts import train_locator
from trainer.training.priors import doubt_for
from trainer.training.settings import Settings
from trainer.training.thumbnails import STRANGERS_PART, digest_of

_CHECKED_PHOTOS = 8
_MODEL_HEADER = re.compile(rb'PK\x03\x04.{26}manifest\.json\{"format":\d+,"encoders":', re.DOTALL)
"""How falcn starts a model file. So it knows one of its own even if that is damaged further on."""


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
    if (header := read_header(path)) and not _MODEL_HEADER.match(header):
        try:
            with open_model(path):  # it may have been unpacked and zipped again
                pass
        except ModelError:
            raise FalcnError(
                f"{path} exists and is no falcn model, so it is left as it is: choose another name"
            ) from None


def save_model(
    path: Path,
    encoders: Sequence[Encoder],
    data: TrainingData,
    model: FittedModel,
    settings: Settings,
    progress: Progress,
) -> None:
    """Write the model to `path`, which is replaced only once the new file has found some of its own photos."""
    entries = [EncoderEntry(e.name, e.size, f"encoder-{i}" if e.graph else None) for i, e in enumerate(encoders)]
    parts = {entry.part: e.graph for entry, e in zip(entries, encoders, strict=True) if entry.part and e.graph}
    parts |= model.classifier.parts(model.clusters) | model.prototype_parts
    parts["index"] = msgspec.msgpack.encode(model.index)
    photos = PhotoTable.of([photo.name for photo in data.photos], data.gallery.labels)
    parts["photos"] = msgspec.msgpack.encode(photos)
    parts["thumbnails"] = msgspec.msgpack.encode(Packed.of(data.thumbnails))
    if data.framing.cropped:
        parts[CROPS_PART] = msgspec.msgpack.encode(Packed.of([thumbnail(photo.read()) for photo in data.photos]))
    if data.own_thumbnails:
        parts[STRANGERS_PART] = msgspec.msgpack.encode(sorted(map(digest_of, data.own_thumbnails)))
    parts["report"] = msgspec.msgpack.encode(model.report)
    if model.keypoints:
        parts[keypoints.PART] = msgspec.msgpack.encode(model.keypoints.table)
    keypoint_scale = model.keypoints.scale if model.keypoints else None
    manifest = Manifest(FORMAT, entries, data.labels, model.scale, {}, data.framing, keypoint_scale, settings.vote)
    if model.second_look:
        large, scale = model.second_look
        parts[second_look.PART] = large.graph or b""
        entry = EncoderEntry(large.name, large.size, second_look.PART)
        manifest = msgspec.structs.replace(manifest, second_look=SecondLook(entry, scale, doubt_for(model.scale)))
    if model.state_parts:
        parts |= model.state_parts
    elif data.labels and (encoder := backbone_encoder(encoders)):
        things = [photo for photo in data.photos if photo.label]
        parts |= train_locator(manifest, parts, encoder, things, data.own_strangers, settings.seed, progress)
    parts = for_runtime(manifest, with_self_test(manifest, parts), settings.runtime)
    with replacing(path) as draft:
        with draft.open("wb") as file:
            write_model(file, manifest, parts)
        _verify(Recognizer.load(draft), data, model, progress)


def for_runtime(manifest: Manifest, parts: dict[str, bytes], runtime: str) -> dict[str, bytes]:
    """The parts with their graphs as `onnx`, `tflite` or `both`, once any TFLite ones have passed the self-test."""
    converted = in_formats(parts, runtime)
    if any(name.endswith(TFLITE_SUFFIX) for name in converted):
        # With both formats, the self-test would run on ONNX, which has not changed.
        tested = {name: data for name, data in converted.items() if name + TFLITE_SUFFIX not in converted}
        try:
            run_self_test(in_memory(manifest, tested))
        except (ModelError, ValueError) as error:
            raise FalcnError(f"the model was not converted, since it then fails its test: {error}") from error
    return converted


def _verify(recognizer: Recognizer, data: TrainingData, model: FittedModel, progress: Progress) -> None:
    """Ask the file for some of its own photos. It must find one as near as the float model says that the photo is."""
    checked = range(0, len(data.photos), -(-len(data.photos) // _CHECKED_PHOTOS))
    for number in track(checked, "Checking the file", len(checked), progress):
        photo = data.photos[number]
        found = recognizer.recognize(photo.read()).neighbors[0].similarity
        expected = float(model.classifier.embeddings[number, 0] @ model.stored[number])
        if found < expected - 0.1:
            raise FalcnError(f"the new model does not find its own photo {photo.name}, so it was not saved")
