"""A model file, taken apart so that photos and labels can come and go."""

from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from edge_agent.encoders import Encoder
from edge_agent.errors import FalcnError
from edge_agent.index import IndexTable
from edge_agent.keypoints.index import KeypointTable
from edge_agent.modelfile.archive import open_model, write_model
from edge_agent.modelfile.manifest import EncoderEntry, Framing, Manifest
from edge_agent.modelfile.tables import NO_LABEL, Packed, PhotoTable
from edge_agent.recognition import keypoints, locator, states
from edge_agent.recognition.self_test import CROPS_PART, with_self_test
from edge_agent.runtime.base import TFLITE_SUFFIX
from edge_agent.storage import replacing
from edge_agent.text import as_text
from trainer.arrays import Array, group_means, renumber
from trainer.encoding.cache import Encoding
from trainer.encoding.photos import thumbnail
from trainer.estimators.incremental import remove_label
from trainer.gallery.folder import Photo
from trainer.gallery.labels import as_label
from trainer.graphs.formats import as_tflite
from trainer.graphs.parts import RBF_PART, head_graph, with_centers
from trainer.progress import Progress
from trainer.teaching.looks import read_looks, write_looks
from trainer.training.keypoints.indexing import build_table
from trainer.training.locating.parts import update_locator
from trainer.training.migration import read_head
from trainer.training.report import Report
from trainer.training.retraining import UNFILED_PART, unfiled_names

_LEAST_SHARE = 0.4
"""A model of format 1 has one threshold for its RBF network, which was found safe only for the trained labels. A
picture must reach this share of an enrolled label's output on its own photos, which lets in no more strangers."""


class EditableModel:
    """The model at `path`, to change and then `save`. Parts that it does not know pass through.

    `names`, `label_of`, `thumbnails` and the index are in the order of the photos. `unfiled` has the names of those
    that were enrolled without a gallery.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_model(path) as model:
            self._id, self._manifest = model.id, model.manifest
            if not model.manifest.labels:
                raise FalcnError(f"{path} is for image search, and has no labels to change: train it with some")
            if model.manifest.vote:
                raise FalcnError(f"{path} is a voting model, whose labels change only by training again")
            if states.PART in model.manifest.parts:
                raise FalcnError(f"{path} tells states apart, so its labels change only by training again")
            self.parts = {name: model.read(name) for name in model.manifest.parts}
            photos, thumbnails = model.table("photos", PhotoTable), model.table("thumbnails", Packed)
            if not (head := read_head(model)):
                raise FalcnError(f"{path} was trained with --head falcn, so its labels change only by training again")
            self.index, self.head = model.table("index", IndexTable), head
            self.keypoints = model.table(keypoints.PART, KeypointTable) if model.manifest.keypoint_scale else None
            self._report, self.unfiled = model.table("report", Report), unfiled_names(model)
            crops = model.table(CROPS_PART, Packed) if CROPS_PART in self.parts else thumbnails
        self.labels, self.looks = list(self._manifest.labels), read_looks(self._manifest, self.parts)
        self.names = [photos.paths[number].decode() for number in range(len(photos.paths))]
        self.label_of: Array = photos.label_numbers()
        self.thumbnails = [thumbnails[number] for number in range(len(thumbnails))]
        self._crops = [crops[number] for number in range(len(crops))]

    @property
    def framing(self) -> Framing:
        """How the gallery's photos framed their things."""
        return self._manifest.framing

    @property
    def height(self) -> float:
        """The RBF network's output to aim for on a new label's photos."""
        return 1.0 if self.looks else min(self._manifest.scale.threshold / _LEAST_SHARE, 1.0)

    @property
    def encoders(self) -> list[Encoder]:
        """The model's encoders, with their graphs."""
        return self._with_graphs(self._manifest.encoders)

    @property
    def second_encoders(self) -> list[Encoder]:
        """The second look's network, if the model has one."""
        return self._with_graphs([second.encoder] if (second := self._manifest.second_look) else [])

    def _with_graphs(self, entries: list[EncoderEntry]) -> list[Encoder]:
        graphs = {
            name.removesuffix(TFLITE_SUFFIX): part for name, part in self.parts.items()
        } | self.parts  # ONNX first
        return [Encoder(e.name, e.size, graphs[e.part] if e.part else None) for e in entries]

    @property
    def taught(self) -> dict[str, str]:
        """The label of each photo that has one, by its path in the gallery."""
        pairs = zip(self.names, self.label_of, strict=True)
        return {name: self.labels[number].name for name, number in pairs if number != NO_LABEL}

    def spelling_of(self, typed: str) -> str:
        """The label that is meant. A table may have spelled it as no folder would, such as `salt / pepper`."""
        names, label = [known.name for known in self.labels], as_label(typed := as_text(typed))
        if not label:
            raise FalcnError("the label is empty")
        return typed if typed in names else next((name for name in names if as_label(name) == label), label)

    def number_of(self, label: str) -> int | None:
        """The label's number, or None if it is new. One that differs only in case is taken for a slip."""
        names = [known.name for known in self.labels]
        if label in names:
            return names.index(label)
        if twin := next((name for name in names if name.casefold() == label.casefold()), None):
            raise FalcnError(f"the model has the label '{twin}', and not '{label}': write it so")
        return None

    def add_photos(self, label: int, names: list[str], thumbnails: list[bytes], stored: Array, clusters: Array) -> None:
        """Append photos of a label, each with its name, thumbnail, embedding and cluster."""
        self.index = self.index.edited(np.ones(len(self.names), bool), stored, clusters)
        self.names += names
        self.thumbnails += thumbnails
        self.label_of = np.concatenate([self.label_of, np.full(len(names), label)])

    def learn_prototypes(self, label: int, encodings: list[list[Encoding]]) -> None:
        """Learn a label's new photos, from their encodings for each look."""
        pairs = zip(self.looks, encodings, strict=False)
        self.looks = [look.with_examples(label, own, closed_set=self._report.closed_set) for look, own in pairs]

    def remove_label(self, label: int) -> None:
        """Take out a label, its photos, and all that was made of them but the projection and the calibration."""
        kept = self.label_of != label
        self.names = [name for name, keep in zip(self.names, kept, strict=True) if keep]
        self.thumbnails = [jpeg for jpeg, keep in zip(self.thumbnails, kept, strict=True) if keep]
        self._crops = [jpeg for jpeg, keep in zip(self._crops, kept, strict=True) if keep]
        self.unfiled &= set(self.names)
        self.label_of = (self.label_of - (self.label_of > label))[kept]
        self.head = remove_label(self.head, label)
        self.looks = [look.without(label) for look in self.looks]
        del self.labels[label]
        self._reindex(kept)
        self.parts["report"] = msgspec.msgpack.encode(self._report.figures())  # its findings name labels and photos

    def learn_to_find(self, photos: list[Photo], progress: Progress) -> None:
        """Have the locator, if there is one, also find these photos, which are the last that were added."""
        earlier = [jpeg for jpeg, label in zip(self._crops, self.label_of, strict=False) if label != NO_LABEL]
        whole = self.thumbnails[-len(photos) :]
        self._crops += [
            thumbnail(photo.read()) if photo.box else jpeg for photo, jpeg in zip(photos, whole, strict=True)
        ]
        if locator.PART in self.parts:
            for name, part in update_locator(*self._assembled(), photos, earlier, progress).items():
                self._set_graph(name, part)

    def save(self) -> None:
        """The file is replaced only once the new model has loaded and answered its test pictures."""
        manifest, parts = self._assembled()
        with replacing(self.path) as draft:
            with draft.open("wb") as file:
                write_model(file, manifest, with_self_test(manifest, parts))
            with open_model(self.path) as present:
                if present.id != self._id:
                    raise FalcnError(f"{self.path} was changed by another program meanwhile: try again")

    def _assembled(self) -> tuple[Manifest, dict[str, bytes]]:
        tables = {
            "index": self.index,
            "photos": PhotoTable.of(self.names, self.label_of),
            "thumbnails": Packed.of(self.thumbnails),
            keypoints.PART: self.keypoints,
            UNFILED_PART: sorted(self.unfiled),
        }
        self._set_graph("head", head_graph(self.head))
        parts = self.parts | {name: msgspec.msgpack.encode(table) for name, table in tables.items()}
        if self.framing.cropped:
            parts[CROPS_PART] = msgspec.msgpack.encode(Packed.of(self._crops))
        parts[RBF_PART] = self.head.to_bytes()
        manifest, stored = write_looks(replace(self._manifest, labels=self.labels), self.looks)
        parts |= stored
        if not self.keypoints:
            del parts[keypoints.PART]
            manifest = replace(manifest, keypoint_scale=None)
        return manifest, parts

    def _reindex(self, kept: Array) -> None:
        """Make both indexes anew of these photos: a bound or a small cluster's centre is as good as a photo's own."""
        index = self.index
        # Code 0 is decoded to the middle of its step, which would draw the lower bounds in a little more each time.
        stored = np.where(index.code_rows(), index.embeddings(), np.array(index.lows, np.float32))[kept]
        cluster_of = renumber(np.frombuffer(index.cluster_of, "<u4")[kept])
        centers = group_means(stored, cluster_of)
        self.index = IndexTable.build(stored, cluster_of, len(centers), index.cutoff)
        self._set_graph("routing", with_centers(self.parts["routing"], centers))
        if self.keypoints:
            numbers = (kept.cumsum() - 1).tolist()
            references = {numbers[e.photo]: e.reference for e in self.keypoints.entries if kept[e.photo]}
            self.keypoints = build_table(references) if references else None

    def _set_graph(self, name: str, graph: bytes) -> None:
        """And its TFLite sibling, if the model has one."""
        self.parts[name] = graph
        if self.parts.pop(name + TFLITE_SUFFIX, None):
            self.parts[name + TFLITE_SUFFIX] = as_tflite(self.parts, name)
