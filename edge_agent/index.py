"""The inverted-file (IVF) index: each photo's embedding, quantized to 8 bits a dimension and stored by cluster."""

from typing import Annotated, Any, cast

import faiss
import numpy as np
from faiss import swig_ptr
from msgspec import Meta, Struct
from numpy.typing import NDArray

from edge_agent.runtime import Vectors

Numbers = NDArray[np.int64]
Bound = Annotated[float, Meta(ge=-2, le=2)]

_LEAST_BOUND = 0.25
"""Room for photos that are enrolled later, so that the earlier ones are seldom rounded again."""


class IndexTable(Struct, frozen=True):
    """The index as it is stored, in the order of the photos. FAISS's own format is not safe to load from others."""

    clusters: Annotated[int, Meta(ge=1)]
    cutoff: Annotated[float, Meta(ge=0, le=1)]
    """A search scans the clusters whose membership is at least this share of the highest."""
    lows: Annotated[list[Bound], Meta(min_length=1)]
    highs: list[Bound]
    """For each dimension, what the codes 0 and 255 stand for."""
    codes: memoryview
    cluster_of: memoryview
    """Little-endian uint32."""

    def __post_init__(self) -> None:
        cluster_of = np.frombuffer(self.cluster_of, "<u4")
        if len(self.highs) != self.dimensions or len(self.codes) != len(cluster_of) * self.dimensions:
            raise ValueError("the index's tables differ in length")
        if cluster_of.max(initial=0) >= self.clusters:
            raise ValueError("a photo is in a cluster that the index lacks")

    @classmethod
    def build(cls, embeddings: Vectors, cluster_of: Numbers, clusters: int, cutoff: float) -> "IndexTable":
        """Quantize `embeddings` (photos x dimensions) into a new table. `cluster_of` gives each photo's cluster."""
        bound = np.full(embeddings.shape[1], _LEAST_BOUND)
        return cls(clusters, cutoff, (-bound).tolist(), bound.tolist(), memoryview(b""), memoryview(b"")).edited(
            np.zeros(0, bool), embeddings, cluster_of
        )

    @property
    def dimensions(self) -> int:
        return len(self.lows)

    @property
    def photos(self) -> int:
        return len(self.cluster_of) // 4

    def embeddings(self) -> Vectors:
        """Decode the codes into approximate embeddings, as photos x dimensions."""
        decoded: Vectors = _quantizer(self.lows, self.highs).decode(self.code_rows())
        return decoded.clip(np.array(self.lows, np.float32), np.array(self.highs, np.float32), decoded)

    def code_rows(self) -> NDArray[np.uint8]:
        """Give the 8-bit codes as photos x dimensions."""
        return np.frombuffer(self.codes, np.uint8).reshape(-1, self.dimensions)

    def edited(self, kept: NDArray[np.bool_], added: Vectors, cluster_of: Numbers) -> "IndexTable":
        """Give a table of the `kept` photos, followed by the `added` embeddings in the clusters `cluster_of`.

        Codes stay as they are unless the added ones need wider bounds.
        """
        lows = np.minimum(self.lows, added.min(axis=0, initial=0)).tolist()
        highs = np.maximum(self.highs, added.max(axis=0, initial=0)).tolist()
        codes = _quantizer(lows, highs).compute_codes(np.concatenate([self.embeddings()[kept], added]))
        cluster_of = np.concatenate([np.frombuffer(self.cluster_of, "<u4")[kept], cluster_of])
        packed = (memoryview(array.tobytes()) for array in (codes, cluster_of.astype("<u4")))
        return IndexTable(self.clusters, self.cutoff, lows, highs, *packed)


class Index:
    """Approximate nearest-neighbour search, which scans only the clusters where the query has high membership."""

    def __init__(self, table: IndexTable) -> None:
        cluster_of, codes = np.frombuffer(table.cluster_of, "<u4"), table.code_rows()
        self.cutoff, self._photos = table.cutoff, table.photos
        self._sizes = np.bincount(cluster_of, minlength=table.clusters)
        quantizer = _quantizer(table.lows, table.highs)
        # The caller routes, so the coarse index that FAISS asks for stays empty. Between unit vectors, distance ranks
        # as the cosine does, and suffers less from the codes' rounding.
        coarse = faiss.IndexFlatL2(table.dimensions)
        self._lists: Any = faiss.IndexIVFScalarQuantizer(
            coarse, table.dimensions, table.clusters, quantizer.qtype, faiss.METRIC_L2, False
        )
        self._lists.sq, self._lists.is_trained, self._lists.ntotal = quantizer, True, table.photos
        members = np.split(np.argsort(cluster_of, kind="stable"), self._sizes.cumsum()[:-1])
        for cluster, photos in enumerate(members):
            if len(photos):
                own = codes[photos]
                cast(Any, self._lists.invlists).add_entries(cluster, len(photos), swig_ptr(photos), swig_ptr(own))
        self._unused = np.zeros(table.clusters, np.float32)
        self._depths: dict[int, Any] = {}

    def search(self, embedding: Vectors, memberships: Vectors, count: int) -> tuple[Numbers, Vectors]:
        """Find the `count` photos nearest to an embedding, and give their numbers and squared distances, best first.

        `memberships` holds the embedding's membership of each cluster.
        """
        count = min(count, self._photos)
        least = self.cutoff * memberships.item(memberships.argmax())
        photos, distances = self._scan(embedding, (memberships >= least).nonzero()[0], count)
        if photos.item(-1) < 0:  # those clusters hold too few
            clusters = (-memberships).argsort()
            return self._scan(embedding, clusters[: self._sizes[clusters].cumsum().searchsorted(count) + 1], count)
        return photos, distances

    def _scan(self, embedding: Vectors, clusters: Numbers, count: int) -> tuple[Numbers, Vectors]:
        photos, distances, probes = np.empty(count, np.int64), np.empty(count, np.float32), len(clusters)
        if not probes:
            raise ValueError("the model's memberships are not numbers")
        if not (depth := self._depths.get(probes)):
            depth = faiss.SearchParametersIVF()
            depth.nprobe = probes
            self._depths[probes] = depth
        # The C++ call, because only it takes the depth as an argument, which keeps searches thread-safe.
        self._lists.search_preassigned_c(
            *(1, swig_ptr(embedding), count, swig_ptr(clusters), swig_ptr(self._unused)),
            *(swig_ptr(distances), swig_ptr(photos), False, depth),
        )
        return photos, distances


def cosine(squared_distance: float) -> float:
    """Convert the squared distance between two unit vectors to their cosine similarity."""
    return 1 - squared_distance / 2


def _quantizer(lows: list[float], highs: list[float]) -> Any:
    quantizer = faiss.ScalarQuantizer(len(lows), faiss.ScalarQuantizer.QT_8bit)
    faiss.copy_array_to_vector(np.concatenate([lows, np.subtract(highs, lows)], dtype=np.float32), quantizer.trained)
    return quantizer
