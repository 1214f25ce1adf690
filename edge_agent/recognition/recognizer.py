"""The recognizer: from a frame to its labels, boxes and nearest gallery photos."""

import numpy as np

from edge_agent.encoders import ONE_THREAD, Execution
from edge_agent.errors import PictureError
from edge_agent.modelfile.archive import ModelFile, open_model
from edge_agent.pictures import Image
from edge_agent.pictures.masks import Region
from edge_agent.recognition.catalog import Catalog
from edge_agent.recognition.embedding import EmbeddingRetriever
from edge_agent.recognition.keypoints import KeypointRetriever
from edge_agent.recognition.regions import BackdropRetriever, retrieve_region
from edge_agent.recognition.retriever import Query, Retriever, run_retrievers
from edge_agent.recognition.voting import VotingRetriever
from edge_agent.results import THRESHOLD, Result
from edge_agent.runtime import Vectors
from edge_agent.runtime.gpu import Gpu
from edge_agent.storage import StrPath

TOP = 5
_LEAST_VIEW_EVIDENCE, _LEAST_REGION_EVIDENCE = 0.3, 0.4
"""A camera gives thousands of frames, and more regions. By chance, some would pass a small gallery's low threshold."""


class Recognizer:
    """Names what a frame shows and finds the gallery's nearest photos. It is stateless and thread-safe."""

    def __init__(self, model: ModelFile, execution: Execution = ONE_THREAD) -> None:
        manifest, catalog = model.manifest, Catalog(model)
        self.model_id, self.labels, self.framing = model.id, catalog.labels, manifest.framing
        embedding = (VotingRetriever if manifest.vote else EmbeddingRetriever)(model, catalog, execution)
        self._embedding, self.accelerator, scale = embedding, embedding.extractor.accelerator, manifest.keypoint_scale
        keypoints = [KeypointRetriever(model, catalog, scale, execution.timer)] if scale else []
        on_backdrop = [BackdropRetriever(embedding, self.framing)] if self.labels and self.framing.backdrop else []
        self._view_gain = min(1.0, manifest.scale.threshold / _LEAST_VIEW_EVIDENCE)
        self._region_gain = min(1.0, manifest.scale.threshold / _LEAST_REGION_EVIDENCE)
        self._for_regions: list[Retriever] = [embedding, *keypoints]
        self._for_frames: list[Retriever] = [embedding, *on_backdrop, *keypoints]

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
        return run_retrievers(self._for_frames, Query(_checked(frame), top, threshold))

    def embed(self, frame: Image) -> Vectors:
        """Give a BGR frame's embedding: a unit vector in the space of the gallery's photos."""
        return self._embedding.embed(_checked(frame))

    def recognize_view(self, frame: Image, threshold: float = THRESHOLD) -> Result:
        """Recognise one frame of a live camera. It may need more evidence than a photo, as false matches add up."""
        return run_retrievers(self._for_frames, Query(_checked(frame), TOP, threshold, self._view_gain))

    def recognize_region(self, frame: Image, region: Region, threshold: float = THRESHOLD) -> Result:
        """Recognise one region of a frame, and give a result with boxes in fractions of the whole frame."""
        query = Query(_checked(frame), TOP, threshold, self._region_gain)
        return retrieve_region(region, self._for_regions, self.framing, query)


def _checked(frame: Image) -> Image:
    if not isinstance(frame, np.ndarray):
        raise PictureError(f"a frame must be a numpy array, not {type(frame).__name__}")
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or not frame.size:
        raise PictureError(f"a frame must be BGR uint8 of height x width x 3, not {frame.dtype} of {frame.shape}")
    return frame
