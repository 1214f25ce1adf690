"""How well does enrolling do beside training again, and what do enrolling and forgetting cost the other labels?

A model is trained without every fifth label of a set, and those are then enrolled. With --small, each set gives four
small galleries of five photos a label. One more label is enrolled and forgotten, and then a trained one is forgotten.

    python -m benchmarks.enrolling SET                a folder with gallery/, queries/ and strangers/
    python -m benchmarks.enrolling --small SET...
"""

import argparse
import random
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edge_agent import Recognizer
from edge_agent.pictures.files import read_picture
from trainer.gallery.folder import Photo, read_gallery
from trainer.teaching.enrolling import enroll, forget
from trainer.training import train

TRAINED_LABELS, PHOTOS_EACH, QUERIES_EACH, STRANGERS = (3, 3, 3, 6), 5, 12, 80
STAGES = ("Trained", "One more enrolled", "That one forgotten", "The first one forgotten")


def read_set(folder: Path) -> list[list[Photo]]:
    return [read_gallery(folder / name).photos for name in ("gallery", "queries", "strangers")]


def train_on(photos: list[Photo], model: Path) -> None:
    with tempfile.TemporaryDirectory() as gallery:
        for photo in photos:
            Path(gallery, photo.name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(photo.path, Path(gallery, photo.name))
        train(gallery, model)


def shares(model: Path, groups: list[list[Photo]]) -> list[tuple[float, float]]:
    """For each group, the shares of its photos that are named rightly and wrongly."""
    recognizer, found = Recognizer.load(model), []
    for photos in groups:
        pairs = [(recognizer.recognize(read_picture(photo.path)).label, photo.label) for photo in photos]
        named = statistics.mean(given == true for given, true in pairs)
        found.append((named, statistics.mean(given not in (true, None) for given, true in pairs)))
    return found


def print_row(title: str, figures: list[tuple[float, float]]) -> None:
    """The last figures are the strangers'."""
    cells = [f"{named:.1%} / {misnamed:.1%}" for named, misnamed in figures[:-1]]
    print(f"| {title} | {' | '.join(cells)} | {sum(figures[-1]):.1%} |", flush=True)


def whole_set(folder: Path, scratch: Path) -> None:
    gallery, queries, strangers = read_set(folder)
    later, model = sorted({photo.label for photo in gallery if photo.label})[4::5], scratch / "model.falcn"
    groups = [*([photo for photo in queries if (photo.label in later) == new] for new in (False, True)), strangers]
    print("| Model | Trained labels: named / misnamed | The other labels | Strangers named |\n|---|---|---|---|")
    train_on([photo for photo in gallery if photo.label not in later], model)
    print_row("Trained without the other labels", shares(model, groups))
    for label in later:
        enroll(model, label, [photo.path for photo in gallery if photo.label == label])
    print_row("Those enrolled", shares(model, groups))
    for label in later:
        forget(model, label)
    print_row("Those forgotten again", shares(model, groups))
    train(folder / "gallery", model)
    print_row("Trained on all", shares(model, groups))


def small_galleries(folder: Path, scratch: Path) -> Iterator[list[list[tuple[float, float]]]]:
    """For each gallery, the figures at each of `STAGES`. The set's other labels count as strangers too."""
    gallery, queries, strangers = read_set(folder)
    labels, rng = sorted({p.label for p in gallery} & {p.label for p in queries}), random.Random(folder.name)

    def some(photos: list[Photo], most: int) -> list[Photo]:
        return rng.sample(photos, min(most, len(photos)))

    def of(photos: list[Photo], wanted: list[str], most: int) -> list[Photo]:
        return [photo for label in wanted for photo in some([p for p in photos if p.label == label], most)]

    for turn, count in enumerate(TRAINED_LABELS):
        first, *others, new = chosen = rng.sample(labels, count + 1)
        groups = [of(queries, wanted, QUERIES_EACH) for wanted in ([first], others, [new])]
        groups.append(some([photo for photo in queries if photo.label not in chosen] + strangers, STRANGERS))
        train_on(of(gallery, [first, *others], PHOTOS_EACH), model := scratch / f"{folder.name}-{turn}.falcn")
        stages = [shares(model, groups)]
        enroll(model, new, [photo.path for photo in of(gallery, [new], PHOTOS_EACH)])
        stages.append(shares(model, groups))
        for label in (new, first):
            forget(model, label)
            stages.append(shares(model, groups))
        yield stages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+", metavar="SET")
    parser.add_argument("--small", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if not args.small:
            for folder in args.sets:
                whole_set(folder, Path(scratch))
            return
        figures = np.array([stages for folder in args.sets for stages in small_galleries(folder, Path(scratch))])
    print("| Model | The first label: named / misnamed | The other trained ones | The enrolled one | Strangers named |")
    print("|---|---|---|---|---|")
    for count in sorted(set(TRAINED_LABELS)):
        means = figures[np.tile(TRAINED_LABELS, len(args.sets)) == count].mean(axis=0)
        for stage, row in zip(STAGES, means.tolist(), strict=True):
            print_row(f"{count} labels: {stage.lower()}", row)


if __name__ == "__main__":
    main()
