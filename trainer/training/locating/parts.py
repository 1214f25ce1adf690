"""Giving a model its locator, and updating it when a label is enrolled."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from edge_agent.encoders import Encoder, FeatureExtractor, backbone
from edge_agent.encoders.backbone import Backbone
from edge_agent.errors import PictureError
from edge_agent.modelfile.archive import in_memory
from edge_agent.modelfile.manifest import Manifest
from edge_agent.pictures import Image
from edge_agent.pictures.files import decode_picture
from edge_agent.pictures.resizing import fit_within
from edge_agent.recognition import clutter, locator, second_look
from edge_agent.recognition.recognizer import Recognizer
from trainer.arrays import spread
from trainer.encoding.cutouts import Cutout
from trainer.encoding.negatives import generic_photos, generic_strangers
from trainer.estimators.cell_statistics import CellStatistics
from trainer.estimators.locator_head import LocatorHead
from trainer.gallery.folder import Photo
from trainer.graph_builder import GraphBuilder, tensor_info
from trainer.graphs.backbone import NETWORKS, build_backbone
from trainer.graphs.quantization import quantize
from trainer.parallel import parallel_map
from trainer.progress import Progress
from trainer.training.locating.fitting import fit_locator
from trainer.training.locating.probe import fit_probe

WEIGHTS_PART = "locator-weights"
_MOST_PHOTOS, _SIDE = 300, 256
_TAUGHT_SHARE = 0.25
"""A generic photo with this share of its crops named shows something taught, so it is no negative."""


def train_locator(
    manifest: Manifest,
    parts: Mapping[str, bytes],
    encoder: Encoder,
    photos: Sequence[Photo],
    strangers: Sequence[Photo],
    seed: int,
    progress: Progress,
) -> dict[str, bytes]:
    """Give the parts of a new locator for a model, on `encoder`'s backbone. It finds `photos`, and not `strangers`."""
    graph = build_backbone(encoder, generic_photos())
    others = _negatives(manifest, parts) + _read(strangers)
    things = _as_things(_read(photos), manifest)
    head = fit_locator(Backbone(graph), CellStatistics.of(encoder.name), things, others, seed, progress)
    return {backbone.PART: graph, **_parts_of(head), **_probe_part(manifest, parts, things, others, seed)}


def update_locator(
    manifest: Manifest,
    parts: Mapping[str, bytes],
    photos: Sequence[Photo],
    thumbnails: Sequence[bytes],
    progress: Progress,
) -> dict[str, bytes]:
    """Give the changed parts of a model's locator, once it also finds `photos`.

    The earlier photos' `thumbnails` make up half of what it is shown, so that it does not forget them.
    """
    new, old = _read(photos), list(map(decode_picture, spread(thumbnails, _MOST_PHOTOS)))
    count = max(len(new), len(old))
    things = _as_things([kind[number % len(kind)] for kind in (new, old) for number in range(count)], manifest)
    statistics = CellStatistics.of(next(entry.name for entry in manifest.encoders if entry.name in NETWORKS))
    earlier, others = LocatorHead.from_bytes(parts[WEIGHTS_PART]), _negatives(manifest, parts)
    head = fit_locator(Backbone(parts[backbone.PART]), statistics, things, others, 0, progress, earlier)
    return _parts_of(head) | _probe_part(manifest, parts, things, others, 0)


def _read(photos: Sequence[Photo]) -> list[Image]:
    """Read small copies of a sample of the photos."""

    def read(photo: Photo) -> Image | None:
        with suppress(PictureError):  # it could be read a moment ago, and the rest will do
            return fit_within(photo.read(), _SIDE)
        return None

    return [picture for picture in parallel_map(read, spread(photos, _MOST_PHOTOS)) if picture is not None]


def _as_things(pictures: list[Image], manifest: Manifest) -> list[Image | Cutout]:
    """Things on a plain backdrop are cut out of it where they can be, so that the locator learns their own boxes."""
    return [(Cutout.of(picture) if manifest.framing.backdrop else None) or picture for picture in pictures]


def _negatives(manifest: Manifest, parts: Mapping[str, bytes]) -> list[Image]:
    first_look = in_memory(
        replace(manifest, second_look=None), {n: p for n, p in parts.items() if n != second_look.PART}
    )
    recognizer, strangers = Recognizer(first_look), list(generic_strangers())
    photos = [stranger for stranger in strangers if stranger.is_photo]
    results = parallel_map(lambda photo: recognizer.recognize_view(photo.picture), photos)
    named = Counter(photo.source for photo, result in zip(photos, results, strict=True) if result.label)
    crops = Counter(stranger.source for stranger in strangers)
    return [s.picture for s in strangers if named[s.source] < _TAUGHT_SHARE * crops[s.source]]


def _probe_part(
    manifest: Manifest, parts: Mapping[str, bytes], things: Sequence[Image | Cutout], others: Sequence[Image], seed: int
) -> dict[str, bytes]:
    first = manifest.encoders[0]
    extractor = FeatureExtractor([Encoder(first.name, first.size, parts[first.part] if first.part else None)])
    return {clutter.PROBE_PART: msgspec.msgpack.encode(fit_probe(extractor, things, others, seed))}


def _parts_of(head: LocatorHead) -> dict[str, bytes]:
    """Its graph for devices, and its arrays for enrolling."""
    graph = GraphBuilder()
    head.write_onnx(graph, "cells", "map")
    inputs = [tensor_info("cells", [1, len(head.space.mean), None, None])]
    model = graph.finish(inputs, [tensor_info("map", [1, 5, None, None])])
    return {locator.PART: quantize(model), WEIGHTS_PART: head.to_bytes()}
