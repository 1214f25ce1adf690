"""The cluster-partitioned index: each photo's embedding in 8 bits a dimension, stored with its cluster's others."""

from typing import Any, cast

import faiss
import msgspec
import numpy as np
from numpy.typing import NDArray

from edge_agent.runtime import Vectors

Numbers = NDArray[np.int64]


class IndexTable(msgspec.Struct, frozen=True):
    """The index as it is stored, in the order of the photos. FAISS's own format is not safe to load from others."""

    dimensions: int
    clusters: int
    probes: int
    """How many clusters a search scans."""
    reach: float
    """Codes 0 to 255 stand for -reach to reach."""
    codes: bytes
    cluster_of: bytes
    """Little-endian uint32."""

    @classmethod
    def build(
        cls, embeddings: Vectors, cluster_of: Numbers, clusters: int, probes: int, reach: float = 0
    ) -> "IndexTable":
        reach = max(reach, float(np.abs(embeddings).max())) or 1.0
        codes = _quantizer(embeddings.shape[1], reach).compute_codes(embeddings)
        return cls(embeddings.shape[1], clusters, probes, reach, codes.tobytes(), cluster_of.astype("<u4").tobytes())

    def embeddings(self) -> Vectors:
        """Each photo's embedding, as nearly as its code tells."""
        codes = np.frombuffer(self.codes, np.uint8).reshape(-1, self.dimensions)
        return np.asarray(_quantizer(self.dimensions, self.reach).decode(codes).clip(-self.reach, self.reach))

    def edited(self, kept: NDArray[np.bool_], added: Vectors, cluster_of: Numbers) -> "IndexTable":
        """The `kept` photos, and then the added ones. Codes stay as they are unless those need a wider reach."""
        embeddings = np.concatenate([self.embeddings()[kept], added])
        cluster_of = np.concatenate([np.frombuffer(self.cluster_of, "<u4")[kept], cluster_of])
        return self.build(embeddings, cluster_of, self.clusters, self.probes, self.reach)


class Index:
    """Finds the photos nearest to an embedding by scanning only the clusters that it belongs to most."""

    def __init__(self, table: IndexTable) -> None:
        cluster_of = np.frombuffer(table.cluster_of, "<u4")
        codes = np.frombuffer(table.codes, np.uint8).reshape(len(cluster_of), table.dimensions)
        self._probes = table.probes
        self._sizes = np.bincount(cluster_of, minlength=table.clusters)
        quantizer = _quantizer(table.dimensions, table.reach)
        # The caller routes, so the coarse index that FAISS asks for stays empty.
        coarse = faiss.IndexFlatIP(table.dimensions)
        self._lists: Any = faiss.IndexIVFScalarQuantizer(
            coarse, table.dimensions, table.clusters, quantizer.qtype, faiss.METRIC_INNER_PRODUCT, False
        )
        self._lists.sq, self._lists.is_trained = quantizer, True
        members = np.split(np.argsort(cluster_of, kind="stable"), self._sizes.cumsum()[:-1])
        for cluster, photos in enumerate(members):
            if len(photos):
                own_codes = codes[photos]
                cast(Any, self._lists.invlists).add_entries(cluster, len(photos), *_pointers(photos, own_codes))
        self._lists.ntotal = len(cluster_of)

    def search(self, embedding: Vectors, memberships: Vectors, count: int) -> tuple[Numbers, Vectors]:
        """The nearest photos' numbers and cosines, best first. More clusters are scanned if these hold too few."""
        count = min(count, self._lists.ntotal)
        clusters = (-memberships).argsort()
        clusters = clusters[: max(self._probes, self._sizes[clusters].cumsum().searchsorted(count) + 1)]
        photos, cosines, unused = np.empty(count, np.int64), np.empty(count, np.float32), memberships[clusters]
        depth = faiss.SearchParametersIVF()
        depth.nprobe = len(clusters)
        query, *buffers = _pointers(embedding, clusters, unused, cosines, photos)
        # The C++ call, because only it takes the depth as an argument, which keeps searches thread-safe.
        self._lists.search_preassigned_c(1, query, count, *buffers, False, depth)
        return photos, cosines


def _pointers(*arrays: NDArray[Any]) -> list[Any]:
    return [faiss.swig_ptr(array) for array in arrays]


def _quantizer(dimensions: int, reach: float) -> Any:
    quantizer = faiss.ScalarQuantizer(dimensions, faiss.ScalarQuantizer.QT_8bit_uniform)
    faiss.copy_array_to_vector(np.array([-reach, 2 * reach], np.float32), quantizer.trained)
    return quantizer
