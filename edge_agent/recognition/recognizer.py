"""The recognizer: from a frame to its labels, boxes and nearest gallery photos."""

import numpy as np
from msgspec.structs import replace

from edge_agent.encoders import ONE_THREAD, Execution, backbone, read_graph
from edge_agent.errors import PictureError
from edge_agent.modelfile.archive import ModelFile, open_model
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import absolute_box, crop
from edge_agent.pictures.masks import Region
from edge_agent.recognition import locator, states
from edge_agent.recognition.catalog import Catalog
from edge_agent.recognition.clutter import PROBE_PART, ClutterProbe, ClutterRetriever
from edge_agent.recognition.embedding import EmbeddingRetriever, checking_graphs
from edge_agent.recognition.keypoints import KeypointRetriever
from edge_agent.recognition.memory import NO_MEMORY, Memory
from edge_agent.recognition.regions import BackdropRetriever, retrieve_box, retrieve_region
from edge_agent.recognition.retriever import EMPTY_RESULT, Query, Retriever, run_retrievers
from edge_agent.recognition.voting import VotingRetriever
from edge_agent.results import THRESHOLD, WHOLE_FRAME, Box, Candidate, Result
from edge_agent.runtime import Vectors
from edge_agent.runtime.base import TFLITE_SUFFIX
from edge_agent.runtime.gpu import Gpu
from edge_agent.storage import StrPath

TOP = 5


class Recognizer:
    """Names what a frame shows and finds the gallery's nearest photos. It is stateless and thread-safe."""

    def __init__(self, model: ModelFile, execution: Execution = ONE_THREAD) -> None:
        manifest, catalog = model.manifest, Catalog(model)
        self.model_id, self.labels, self.framing = model.id, catalog.labels, manifest.framing
        embedding = (VotingRetriever if manifest.vote else EmbeddingRetriever)(model, catalog, execution)
        self._embedding, self.accelerator, scale = embedding, embedding.extractor.accelerator, manifest.keypoint_scale
        keypoints = [KeypointRetriever(model, catalog, scale, execution.timer)] if scale else []
        on_backdrop = [BackdropRetriever(embedding, self.framing)] if self.labels and self.framing.backdrop else []
        self.has_keypoints = bool(keypoints)
        self._catalog, parts = catalog, manifest.parts
        self.locator: locator.Locator | None = None
        self.states: states.StateReader | None = None
        self._probe = model.table(PROBE_PART, ClutterProbe) if PROBE_PART in parts else None
        if {backbone.PART, backbone.PART + TFLITE_SUFFIX} & parts.keys():
            cells = backbone.Backbone(read_graph(model, backbone.PART), execution.threads)
            if states.PART in parts:
                self.states = states.StateReader(model.table(states.PART, states.StateTable), cells)
            else:
                self.locator = locator.Locator(cells, read_graph(model, locator.PART))
            self._check_spatial()
        self._for_regions: list[Retriever] = [embedding, *keypoints]
        self._after_whole: list[Retriever] = [*on_backdrop, *keypoints]
        in_clutter = [ClutterRetriever(self.locator, embedding, self.framing)] if self.locator else []
        self._for_clutter: list[Retriever] = [*on_backdrop, *in_clutter, *keypoints]

    @classmethod
    def load(cls, path: StrPath, threads: int = 1, *, gpu: Gpu | None = None) -> "Recognizer":
        """Load a `.falcn` file, or raise `ModelError`. Its networks use `threads` cores a frame, or the `gpu`."""
        with open_model(path) as model:
            return cls(model, Execution(threads, gpu))

    def recognize(self, frame: Image, top: int = TOP, threshold: float = THRESHOLD) -> Result:
        """Recognise a BGR `uint8` frame, and give a result with up to `top` candidates and `top` neighbours.

        A thing is named if its score reaches `threshold`.
        """
        if top < 1:
            raise ValueError(f"top must be 1 or more, not {top}")
        if self.states:
            return self.recognize_state(frame, WHOLE_FRAME, threshold, top)
        query = Query(check_frame(frame), top, threshold)
        features, scorer = self._embedding.encode(frame)
        # Where the teaching photos had to be cropped, other pictures must be too, whatever they look like as a whole.
        is_cluttered = self.framing.cropped or (self._probe and self._probe(features))
        whole = self._embedding.answer(query, features, scorer)
        return run_retrievers(self._for_clutter if is_cluttered else self._after_whole, query, whole)

    def embed(self, frame: Image) -> Vectors:
        """Give a BGR frame's embedding: a unit vector in the space of the gallery's photos."""
        return self._embedding.embed(check_frame(frame))

    def recognize_view(self, frame: Image, threshold: float = THRESHOLD, memory: Memory = NO_MEMORY) -> Result:
        """Recognise one frame of a live camera as a whole. The pipeline runs the locator itself."""
        return run_retrievers([self._embedding, *self._after_whole], Query(check_frame(frame), TOP, threshold, memory))

    def recognize_box(
        self,
        frame: Image,
        box: Box,
        threshold: float = THRESHOLD,
        memory: Memory = NO_MEMORY,
        *,
        at_rest: bool = True,
    ) -> Result:
        """Recognise what the locator has found in a frame. A thing `at_rest` shows no other side, so it is turned."""
        query = Query(frame, TOP, threshold, memory)
        return retrieve_box(box, self._embedding, self.framing, query, any_way_up=at_rest)

    def recognize_zone(self, frame: Image, zone: Box, threshold: float = THRESHOLD) -> Result:
        """Recognise one zone of a picture, and give a result with boxes in fractions of the whole picture."""
        if self.states:
            result = self.recognize_state(frame, zone, threshold)
        else:
            result = self.recognize(crop(frame, zone), threshold=threshold)
        return replace(result, objects=[replace(thing, box=absolute_box(zone, thing.box)) for thing in result.objects])

    def recognize_state(self, frame: Image, zone: Box, threshold: float = THRESHOLD, top: int = TOP) -> Result:
        """Tell the state of one zone of a frame. The result's box, in fractions of the zone, is where states differ."""
        assert self.states
        scores, region = self.states(check_frame(frame), zone)
        candidates = [Candidate(self.labels[n], round(float(scores[n]), 4)) for n in np.argsort(-scores)[:top]]
        label, score = candidates[0].label, candidates[0].score
        nearest = self._embedding.retrieve(Query(crop(frame, zone), top, threshold), EMPTY_RESULT)
        if score < threshold:
            return Result(None, score, nearest.cluster, candidates, nearest.neighbors, [])
        thing = self._catalog.thing(label, score, region)
        return Result(label, score, nearest.cluster, candidates, nearest.neighbors, [thing], thing.details)

    def recognize_region(
        self, frame: Image, region: Region, threshold: float = THRESHOLD, memory: Memory = NO_MEMORY
    ) -> Result:
        """Recognise one region of a frame, and give a result with boxes in fractions of the whole frame."""
        query = Query(check_frame(frame), TOP, threshold, memory)
        return retrieve_region(region, self._for_regions, self.framing, query)

    def _check_spatial(self) -> None:
        """Run the backbone and its head once: parts that do not fit together must fail now."""
        blank = np.zeros((4 * backbone.STRIDE, 6 * backbone.STRIDE, 3), np.uint8)
        with checking_graphs():
            if self.locator:
                locator.decode_locations(self.locator(blank))
            if self._probe:
                self._probe(self._embedding.encode(blank)[0])
            if self.states and len(self.states(blank)[0]) != len(self.labels):
                raise ValueError("its states are not its labels")


def check_frame(frame: Image) -> Image:
    """Give the frame back if it is a BGR `uint8` picture, or raise `PictureError`."""
    if not isinstance(frame, np.ndarray):
        raise PictureError(f"a frame must be a numpy array, not {type(frame).__name__}")
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or not frame.size:
        raise PictureError(f"a frame must be BGR uint8 of height x width x 3, not {frame.dtype} of {frame.shape}")
    return frame
