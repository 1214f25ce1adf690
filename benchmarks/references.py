"""Does keypoint matching keep its accuracy, speed and size among thousands of references?

SET holds `gallery` and `queries`, each with a sub-folder for each flat thing. One model is trained on that gallery, and
one on the same with other photos as distractors, each a label of its own (mirrored too, if there are too few). Both
stay in FOLDER, and a second run only measures them.

    python -m benchmarks.references SET FOLDER --distractors PHOTOS...
"""

import argparse
import shutil
import time
from itertools import islice, product
from multiprocessing import get_context
from pathlib import Path

import cv2
import msgspec
import numpy as np
import psutil

from edge_agent import Recognizer
from edge_agent.keypoints.index import KeypointIndex, KeypointTable
from edge_agent.modelfile.archive import open_model
from edge_agent.pictures.files import find_pictures, read_picture
from edge_agent.recognition.keypoints import PART
from trainer.gallery.folder import read_gallery
from trainer.progress import ProgressBars
from trainer.training import train


def write_crowd(gallery: Path, distractors: list[Path], count: int, target: Path) -> None:
    shutil.copytree(gallery, target, dirs_exist_ok=True, copy_function=shutil.copyfile)
    target.chmod(0o755)
    others = product((1, -1), [photo for folder in distractors for photo in find_pictures(folder)])
    for number, (mirror, photo) in enumerate(islice(others, count - len(read_gallery(gallery).photos))):
        (folder := target / f"distractor {number}").mkdir(exist_ok=True)
        cv2.imwrite(str(folder / "photo.jpg"), read_picture(photo)[:, ::mirror])


def index_size(model: Path) -> tuple[int, int, int]:
    """The references, and their index's bytes in the file and in memory. Call it in a fresh process."""
    with open_model(model) as file:
        part = file.read(PART)
    before = psutil.Process().memory_info().rss
    index = KeypointIndex(msgspec.msgpack.decode(part, type=KeypointTable))
    return len(index.entries), len(part), psutil.Process().memory_info().rss - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--distractors", type=Path, nargs="+", required=True)
    parser.add_argument("--references", type=int, default=5000)
    args = parser.parse_args()
    few, many, crowd = args.folder / "few.falcn", args.folder / "many.falcn", args.folder / "crowd"
    if not many.exists():
        write_crowd(args.set / "gallery", args.distractors, args.references, crowd)
        for gallery, model in ((args.set / "gallery", few), (crowd, many)):
            with ProgressBars() as progress:
                train(gallery, model, progress=progress)

    cv2.setNumThreads(1)
    recognizers = [Recognizer.load(few), Recognizer.load(many)]
    queries = [(photo.label, read_picture(photo.path)) for photo in read_gallery(args.set / "queries").photos]
    figures = np.empty((3, len(queries), len(recognizers), 3))
    for turn, query, which in np.ndindex(figures.shape[:3]):
        (label, frame), start = queries[query], time.perf_counter()
        result = recognizers[which].recognize(frame)
        seconds = time.perf_counter() - start
        figures[turn, query, which] = seconds, result.candidates[0].label == label, result.label == label

    for model, recognizer, row in zip((few, many), recognizers, figures.min(axis=0).mean(axis=0), strict=True):
        with get_context("spawn").Pool(1) as fresh:
            indexed, stored, resident = fresh.apply(index_size, [model])
        print(
            f"{len(recognizer.labels)} references ({indexed} with keypoints): top-1 {row[1]:.1%}, named {row[2]:.1%},",
            f"{1000 * row[0]:.2f} ms a frame; kB each: {stored / indexed / 1000:.1f} in the file,",
            f"{resident / indexed / 1000:.1f} in memory",
        )


if __name__ == "__main__":
    main()
