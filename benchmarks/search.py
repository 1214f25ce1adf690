"""How fast is a search among very many photos, beside exact search, FAISS and usearch at the same recall?

The photos are crops of those in PHOTOS, and the queries are crops of a tenth that is kept out of the index. Half of the
queries set falcn's depth, and the others are measured. Each peer gets the best of its settings on those very queries.
Encodings and the peers' indexes stay in FOLDER: making them takes about twenty minutes for a million.

    python -m benchmarks.search PHOTOS FOLDER --counts 100000 1000000
"""

import argparse
from collections.abc import Callable, Iterator
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import faiss
import msgspec
import numpy as np
import psutil
import usearch.index

from benchmarks.crops import Embedder
from benchmarks.timing import race
from edge_agent.index import Index, IndexTable
from edge_agent.pictures.files import find_pictures
from edge_agent.runtime import load_graph
from trainer.arrays import nearest
from trainer.estimators.projection import InvariantProjection
from trainer.graphs.parts import projection_graph, routing_graph
from trainer.training.indexing import RECALL_AT, build_index, recall

Search = Callable[[np.ndarray], np.ndarray]
_DEPTHS = np.unique(np.geomspace(4, 512, 60).round().astype(int)).tolist()


def encodings(photos: Path, folder: Path, count: int) -> tuple[np.ndarray, np.ndarray]:
    files = folder / f"{count}.npy", folder / "queries.npy"
    if not all(map(Path.exists, files)):
        found = np.array(list(find_pictures(photos)))
        asked, indexed = np.split(found[np.random.default_rng(0).permutation(len(found))], [len(found) // 10])
        embed = Embedder(indexed, "fast")
        np.save(files[0], embed(indexed, count))
        np.save(files[1], embed(asked, 1000))
    return np.load(files[0]), np.load(files[1])


def falcn(stored: np.ndarray, trials: np.ndarray, file: Path) -> tuple[Search, Callable[[np.ndarray], object]]:
    """A search through the agent's routing graph, and that graph's other work, which is no part of a search."""
    unchanged = InvariantProjection()
    unchanged.n_features_in_ = width = stored.shape[1]
    unchanged.mean_, unchanged.components_ = np.zeros(width, np.float32), np.eye(width, dtype=np.float32)
    if not file.exists():
        clusters, table = build_index(stored, trials)
        file.with_suffix(".onnx").write_bytes(routing_graph(unchanged, clusters))
        file.write_bytes(msgspec.msgpack.encode(table))
    index, route = load_index(file), load_graph(file.with_suffix(".onnx").read_bytes())
    project = load_graph(projection_graph(unchanged))

    def search(query: np.ndarray) -> np.ndarray:
        embedding, memberships = route(features=query)
        return index.search(embedding[0], memberships[0], RECALL_AT)[0]

    return search, lambda query: project(features=query)


def load_index(file: Path) -> Index:
    return Index(msgspec.msgpack.decode(file.read_bytes(), type=IndexTable))


def resident_bytes(file: Path) -> int:
    """Call it in a fresh process."""
    before = psutil.Process().memory_info().rss
    _index = load_index(file)
    return psutil.Process().memory_info().rss - before


def peers(stored: np.ndarray, folder: Path) -> Iterator[tuple[str, str, Callable[[int], Search]]]:
    """Each peer's family, its settings, and its search at a given depth."""
    count, width = stored.shape
    for factor, residual in product((1, 2, 4), (False, True)):
        lists = round(factor * count**0.5)
        file = folder / f"{count}-ivf-{lists}-{residual}.faiss"
        if not file.exists():
            index = faiss.IndexIVFScalarQuantizer(
                faiss.IndexFlatL2(width), width, lists, faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_L2, residual
            )
            index.cp.max_points_per_centroid = 64
            _fill(index, stored, file)
        yield "FAISS IVF-SQ8", f"{lists} lists, residuals {residual}", _faiss(file, faiss.SearchParametersIVF, "nprobe")
    if not (file := folder / f"{count}-hnsw.faiss").exists():
        index = faiss.IndexHNSWFlat(width, 16, faiss.METRIC_INNER_PRODUCT)
        index.hnsw.efConstruction = 100
        _fill(index, stored, file)
    yield "FAISS HNSW", "16 links", _faiss(file, faiss.SearchParametersHNSW, "efSearch")
    if not (file := folder / f"{count}.usearch").exists():
        index = usearch.index.Index(ndim=width, metric="ip", dtype="f16", connectivity=16, expansion_add=100)
        index.add(np.arange(count), stored)
        index.save(file)
    yield "usearch", "16 links, f16", _usearch(file)


def _fill(index: faiss.Index, stored: np.ndarray, file: Path) -> None:
    index.train(stored)
    index.add(stored)
    faiss.write_index(index, str(file))


def _faiss(file: Path, parameters: type, name: str) -> Callable[[int], Search]:
    index = faiss.read_index(str(file))

    def at(depth: int) -> Search:
        settings = parameters(**{name: depth})
        return lambda query: index.search(query, RECALL_AT, params=settings)[1][0]

    return at


def _usearch(file: Path) -> Callable[[int], Search]:
    index = usearch.index.Index.restore(file)

    def at(depth: int) -> Search:
        index.expansion_search = depth
        return lambda query: index.search(query[0], RECALL_AT, threads=1).keys

    return at


def measure(photos: Path, folder: Path, count: int) -> None:
    stored, queries = encodings(photos, folder, count)
    asked, truth = queries[::2, None], nearest(queries[::2], stored, RECALL_AT)
    ours, unrelated = falcn(stored, queries[1::2], file := folder / f"{count}.index")
    wanted = recall([*map(ours, asked)], truth)
    ways, rows = {"falcn": ours}, {"falcn": ("", wanted)}
    for family, settings, at in peers(stored, folder):
        for depth in _DEPTHS:
            if (reached := recall([*map(search := at(depth), asked)], truth)) >= wanted:
                times = race({"new": search, "best": ways.get(family, search)}, asked, 3)
                if family not in ways or times["new"] < times["best"]:
                    ways[family], rows[family] = search, (f"{settings}, depth {depth}", reached)
                break
    times = race(ways | {"unrelated": unrelated}, asked, 9)
    times["falcn"] -= times.pop("unrelated")
    times |= race({"exact": lambda query: np.argpartition(stored @ -query[0], RECALL_AT)}, asked[:20], 2)
    with get_context("spawn").Pool(1) as fresh:
        print(f"\n{count:,} photos; falcn's index takes {fresh.apply(resident_bytes, [file]) / count:.0f} bytes each")
    for name, (settings, reached) in (rows | {"exact": ("", 1.0)}).items():
        ratio = times[name] / times["falcn"]
        print(f"{name:<15}{1e6 * times[name]:9.1f} µs{ratio:8.2f}x  recall {reached:.3f}  {settings}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--counts", type=int, nargs="+", default=[100_000, 1_000_000])
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for count in args.counts:
        measure(args.photos, args.folder, count)


if __name__ == "__main__":
    main()
