"""How do training and a frame grow with the gallery?

Each gallery is crops of the photos in PHOTOS, labelled by their source, and is trained with an empty cache.
The last has one crop for each of many labels. Galleries and models stay in FOLDER.

    python -m benchmarks.growth PHOTOS FOLDER --counts 1000 10000 100000 --labels 10000
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import cv2

from benchmarks.crops import crops
from benchmarks.timing import race
from edge_agent import Recognizer
from edge_agent.pictures.files import find_pictures

FALCN = Path(sys.executable).with_name("falcn")
_PHOTOS_PER_LABEL = 25
_TO_STDERR = [(os.POSIX_SPAWN_DUP2, 2, 1)]


def write_gallery(photos: list[Path], count: int, each: int, folder: Path) -> None:
    sources = photos[:: max(1, len(photos) * each // count)][: count // each]
    for number, crop in enumerate(crops(sources, count)):
        (place := folder / f"thing {number // each}").mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(place / f"{number}.jpg"), crop)


def train(gallery: Path, model: Path) -> str:
    with tempfile.TemporaryDirectory() as cache:
        command = [FALCN, "train", gallery, "-o", model, "--keypoints", "never"]
        child = os.posix_spawn(FALCN, command, os.environ | {"FALCN_CACHE": cache}, file_actions=_TO_STDERR)
        _, status, usage = os.wait4(child, 0)
    if status:
        sys.exit(f"training on {gallery} failed")
    cpu = usage.ru_utime + usage.ru_stime
    return f"{cpu:6.0f} s of CPU, {usage.ru_maxrss / 2**20:5.2f} GiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--counts", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--labels", type=int, default=10_000)
    args = parser.parse_args()
    photos, models = list(find_pictures(args.photos)), {}
    for count, each in [*((count, _PHOTOS_PER_LABEL) for count in args.counts), (args.labels, 1)]:
        gallery = args.folder / (name := f"{count} photos, {count // each} labels")
        models[name] = model = args.folder / f"{name}.falcn"
        if not model.exists():
            write_gallery(photos, count, each, gallery)
            print(f"{name:<30}{train(gallery, model)}, {model.stat().st_size / 1e6:6.1f} MB", flush=True)
    cv2.setNumThreads(1)
    frames = [cv2.resize(crop, (640, 480)) for crop in crops(photos[::-1], 200)]
    times = race({name: Recognizer.load(model).recognize for name, model in models.items()}, frames)
    for name, seconds in times.items():
        print(f"{name:<30}{1000 * seconds:6.2f} ms a frame, {seconds / next(iter(times.values())) - 1:+.0%}")


if __name__ == "__main__":
    main()
