"""From a frame to its answer."""

from os import PathLike
from pathlib import Path

import numpy as np

from edge_agent.errors import PictureError
from edge_agent.foreground.regions import Region
from edge_agent.modelfile.archive import ModelFile, open_model
from edge_agent.pictures import Image
from edge_agent.results import THRESHOLD, Result
from edge_agent.retrieval import Query, Retriever, ask
from edge_agent.retrieval.catalog import Catalog
from edge_agent.retrieval.embedding import ByEmbedding
from edge_agent.retrieval.keypoints import ByKeypoints
from edge_agent.retrieval.regions import OnBackdrop, ask_about
from edge_agent.runtime import Vectors

TOP = 5
_LEAST_VIEW_EVIDENCE, _LEAST_REGION_EVIDENCE = 0.3, 0.4
"""A camera offers frames by the thousand, and more scraps. Some would pass the low threshold of a small gallery."""


class Recognizer:
    """Names what a frame shows and finds the gallery's nearest photos. It is stateless and thread-safe."""

    def __init__(self, model: ModelFile, threads: int = 1) -> None:
        manifest, catalog = model.manifest, Catalog(model)
        self.model_id, self.labels, self.framing = model.id, catalog.labels, manifest.framing
        self._embedding = embedding = ByEmbedding(model, catalog, threads)
        keypoints = [ByKeypoints(model, catalog, manifest.keypoint_scale)] if manifest.keypoint_scale else []
        on_backdrop = [OnBackdrop(embedding, self.framing)] if self.labels and self.framing.backdrop else []
        self._view_gain = min(1.0, manifest.scale.threshold / _LEAST_VIEW_EVIDENCE)
        self._region_gain = min(1.0, manifest.scale.threshold / _LEAST_REGION_EVIDENCE)
        self._for_regions: list[Retriever] = [embedding, *keypoints]
        self._for_frames: list[Retriever] = [embedding, *on_backdrop, *keypoints]

    @classmethod
    def load(cls, path: str | PathLike[str], threads: int = 1) -> "Recognizer":
        """Load a `.falcn` file. The network uses `threads` cores for each frame."""
        with open_model(Path(path)) as model:
            return cls(model, threads)

    def recognize(self, frame: Image, top: int = TOP, threshold: float = THRESHOLD) -> Result:
        """The answer for a BGR `uint8` array, with up to `top` candidates and `top` neighbours."""
        if top < 1:
            raise ValueError(f"top must be 1 or more, not {top}")
        return ask(self._for_frames, Query(_checked(frame), top, threshold))

    def embed(self, frame: Image) -> Vectors:
        """The frame as a unit vector, in the space of the gallery's photos."""
        return self._embedding.embed(_checked(frame))

    def recognize_view(self, frame: Image, threshold: float = THRESHOLD) -> Result:
        """The answer for one frame of the many that a live camera gives."""
        return ask(self._for_frames, Query(_checked(frame), TOP, threshold, self._view_gain))

    def recognize_region(self, frame: Image, region: Region, threshold: float = THRESHOLD) -> Result:
        """The answer for one part of a frame, with boxes in fractions of the whole."""
        query = Query(_checked(frame), TOP, threshold, self._region_gain)
        return ask_about(region, self._for_regions, self.framing, query)


def _checked(frame: Image) -> Image:
    if not isinstance(frame, np.ndarray):
        raise PictureError(f"a frame must be a numpy array, not {type(frame).__name__}")
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or not frame.size:
        raise PictureError(f"a frame must be BGR uint8 of height x width x 3, not {frame.dtype} of {frame.shape}")
    return frame
