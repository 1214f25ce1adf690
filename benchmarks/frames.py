"""From a frame to its answer, beside the stock recipes.

A recipe is MobileNetV3 at 224 pixels with float weights on onnxruntime, and the nearest gallery photo. Frames are SET's
queries at a camera's size, every other one with a camera fault. The models are SET's gallery under each preset.

    python -m benchmarks.frames SET
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.timing import race
from edge_agent import Recognizer
from edge_agent.pictures import Image
from edge_agent.pictures.files import find_pictures, read_picture
from edge_agent.runtime import load_graph
from trainer.arrays import normalize
from trainer.encoding.faults import FAULTS
from trainer.graphs.encoders import cards
from trainer.graphs.encoders.loading import load_encoders
from trainer.graphs.encoders.pretrained import build_network
from trainer.presets import PRESETS
from trainer.training import Settings, train

_STOCK_SIDE, _FRAMES = 224, 96


def recipe(name: str, gallery: Path) -> Callable[[Image], int]:
    card = cards.read_card(name)
    graph = build_network(cards.read_graph(name), cards.fetch_weights(card), card, _STOCK_SIDE)
    network = load_graph(graph.SerializeToString())

    def describe(frame: Image) -> np.ndarray:
        return normalize(network(picture=cv2.resize(frame, (_STOCK_SIDE, _STOCK_SIDE))[None])[0][0])

    known = np.array([describe(read_picture(photo)) for photo in find_pictures(gallery)])
    return lambda frame: (known @ describe(frame)).argmax()


def network_alone(preset: str) -> Callable[[Image], object]:
    ready = [
        (load_graph(e.graph), np.ones((1, e.size, e.size, 3), np.uint8))
        for e in load_encoders([PRESETS[preset].encoder])
    ]
    return lambda _: [network(picture=picture) for network, picture in ready]


def frames(queries: Path, size: tuple[int, int]) -> list[Image]:
    photos, rng = list(find_pictures(queries)), np.random.default_rng(0)
    clean = [cv2.resize(read_picture(photos[pick]), size) for pick in rng.permutation(len(photos))[:_FRAMES]]
    return [FAULTS[i // 2 % len(FAULTS)](frame, 0.7, rng) if i % 2 else frame for i, frame in enumerate(clean)]


def measure(photos: Path, folder: Path) -> None:
    ways = {size: recipe(f"mobilenetv3-{size}", photos / "gallery") for size in ("small", "large")}
    for preset in PRESETS:
        if not (model := folder / f"{photos.name}-{preset}.falcn").exists():
            train(photos / "gallery", model, Settings(preset=preset))
        ways[preset], ways[f"{preset} network"] = Recognizer.load(model).recognize, network_alone(preset)
    cv2.setNumThreads(1)
    for size in ((640, 480), (1920, 1080)):
        times = race(ways, frames(photos / "queries", size))
        print(f"\n{size[0]} x {size[1]}: small {1000 * times['small']:.2f} ms, large {1000 * times['large']:.2f} ms")
        for preset in PRESETS:
            own = times[preset]
            print(
                f"{preset:<10}{1000 * own:6.2f} ms{times['small'] / own:6.2f}x small{times['large'] / own:6.2f}x large"
                f"{1 - times[f'{preset} network'] / own:6.0%} outside the network"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--folder", type=Path, help="keep the models here, for the next run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(args.set, args.folder or Path(scratch))


if __name__ == "__main__":
    main()
