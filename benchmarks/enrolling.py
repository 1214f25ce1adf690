"""How well does enrolling do beside training again?

A model is trained without every fifth label of a set, and those are then enrolled.

    python -m benchmarks.enrolling SET      a folder with gallery/, queries/ and strangers/
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from edge_agent import Recognizer
from edge_agent.pictures.files import read_picture
from trainer.gallery.folder import Photo, read_gallery
from trainer.teaching.enrolling import enroll
from trainer.training import train


def report(title: str, model: Path, groups: list[list[Photo]], strangers: list[Photo]) -> None:
    recognizer, cells = Recognizer.load(model), [title]
    for photos in groups:
        pairs = [(recognizer.recognize(read_picture(photo.path)).label, photo.label) for photo in photos]
        named = statistics.mean(given == true for given, true in pairs)
        misnamed = statistics.mean(given not in (true, None) for given, true in pairs)
        cells.append(f"{named:.1%} / {misnamed:.1%}")
    fooled = statistics.mean(bool(recognizer.recognize(read_picture(photo.path)).label) for photo in strangers)
    print(f"| {' | '.join(cells)} | {fooled:.1%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    folder = parser.parse_args().set
    gallery, queries, strangers = (read_gallery(folder / name).photos for name in ("gallery", "queries", "strangers"))
    later = sorted({photo.label for photo in gallery if photo.label})[4::5]
    groups = [[photo for photo in queries if (photo.label in later) == wanted] for wanted in (False, True)]

    print("| Model | Trained labels: named / misnamed | The other labels | Strangers named |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        smaller, model = Path(name, "gallery"), Path(name, "model.falcn")
        for photo in (photo for photo in gallery if photo.label not in later):
            (smaller / photo.name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(photo.path, smaller / photo.name)
        train(smaller, model)
        report("Trained without the other labels", model, groups, strangers)
        for label in later:
            enroll(model, label, [photo.path for photo in gallery if photo.label == label])
        report("Those enrolled", model, groups, strangers)
        train(folder / "gallery", model)
        report("Trained on all", model, groups, strangers)


if __name__ == "__main__":
    main()
