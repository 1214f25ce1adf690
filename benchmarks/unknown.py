"""Is "unknown" honest in a first small gallery, and in a closed set?

Each SET is a folder with `gallery/` and `queries/`, both with a sub-folder for each label. The unrelated photos for one
set are the other sets' queries.

    python -m benchmarks.unknown SET SET... [--closed SET]
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

from edge_agent import Recognizer
from edge_agent.pictures.files import find_pictures, read_picture
from trainer.parallel import parallel_map
from trainer.training import Settings, train

PHOTOS_PER_LABEL, UNRELATED_PHOTOS = 4, 200


def pictures_of_nothing(rng: np.random.Generator) -> list[np.ndarray]:
    shape = (480, 640, 3)
    walls = [np.clip(rng.normal(rng.uniform(60, 240, 3), grain, shape), 0, 255) for grain in (0, 2, 5, 12)]
    black = [np.zeros(shape), np.abs(rng.normal(0, 3, shape))]
    noise = [rng.integers(256, size=shape), np.clip(rng.normal(128, 60, shape), 0, 255)]
    return [picture.astype(np.uint8) for picture in walls + black + noise]


def measure(gallery: Path, photos: Path, others: list[Path], settings: Settings, rng: np.random.Generator) -> list:
    """Percent of the taught labels' queries that are first and named, and of the other pictures that are unknown."""
    with tempfile.TemporaryDirectory() as folder:
        train(gallery, Path(folder) / "model.falcn", settings)
        recognizer = Recognizer.load(Path(folder) / "model.falcn")

    def answers(paths: list[Path]) -> list:
        return list(parallel_map(lambda path: recognizer.recognize(read_picture(path)), paths))

    queries = [path for label in recognizer.labels for path in find_pictures(photos / "queries" / label)]
    known = list(zip(answers(queries), (path.parent.name for path in queries), strict=True))
    unrelated = rng.choice([path for other in others for path in find_pictures(other / "queries")], UNRELATED_PHOTOS)
    hits = (
        [result.candidates[0].label == label for result, label in known],
        [result.label == label for result, label in known],
        [result.label is None for result in answers(list(unrelated))],
        [recognizer.recognize(picture).label is None for picture in pictures_of_nothing(rng)],
    )
    return [100 * np.mean(column) for column in hits]


def first_try(photos: Path, others: list[Path], labels: int, settings: Settings, rng: np.random.Generator) -> list:
    with tempfile.TemporaryDirectory() as gallery:
        for label in rng.choice(sorted((photos / "queries").iterdir()), labels, replace=False):
            (Path(gallery) / label.name).mkdir()
            for photo in rng.permutation(list(find_pictures(photos / "gallery" / label.name)))[:PHOTOS_PER_LABEL]:
                shutil.copy(photo, Path(gallery) / label.name)
        return measure(Path(gallery), photos, others, settings, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--closed", type=Path, help="also train this whole set with --closed-set")
    parser.add_argument("--draws", type=int, default=2, help="galleries of each size from each set")
    parser.add_argument("--preset", default="balanced")
    args = parser.parse_args()
    rng = np.random.default_rng(0)

    def show(title: str, figures: list) -> None:
        print(f"| {title} | {' | '.join(f'{figure:.0f}' for figure in figures)} |", flush=True)

    print(
        "| Gallery | top-1 | named | unrelated photos unknown | walls, black and noise unknown |\n|---|---|---|---|---|"
    )
    for photos in args.sets:
        others = [other for other in args.sets if other != photos]
        sizes = [1, 2, 3] * args.draws
        draws = [first_try(photos, others, labels, Settings(preset=args.preset), rng) for labels in sizes]
        show(f"1 to 3 labels of `{photos.name}`", list(np.mean(draws, axis=0)) if draws else [])
        if photos == args.closed:
            closed = Settings(preset=args.preset, closed_set=True)
            show(f"all of `{photos.name}`, `--closed-set`", measure(photos / "gallery", photos, others, closed, rng))


if __name__ == "__main__":
    main()
