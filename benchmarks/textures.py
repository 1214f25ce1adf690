"""Texture search: Tamura's features beside the other encoders.

FOLDER holds one picture of each texture. Each is cut into 4 x 4 tiles: the upper eight are the gallery, and the lower
eight are asked. Naming has the gallery labelled. Search has it without labels, and counts the eight nearest tiles.

    python -m benchmarks.textures FOLDER
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.asking import ask, noisy, percent, show, trained
from edge_agent.pictures.files import find_pictures, read_picture
from trainer.training import Settings

GRID, STORED = 4, 8
METHODS = {
    "`classic`": {"encoders": ["classic"]},
    "`tamura`": {"encoders": ["tamura"]},
    "`tamura`, multiquadric": {"encoders": ["tamura"], "kernel": "multiquadric"},
    "`tamura`, multiquadric, c-means": {"encoders": ["tamura"], "kernel": "multiquadric", "clusters": "cmeans"},
    "`tamura` and `classic`": {"encoders": ["tamura", "classic"]},
    "The default": {},
    "`tamura` and the default's network": {"encoders": ["tamura", "mobilenetv3-large@148"]},
}


def cut(folder: Path, gallery: Path) -> tuple[list[np.ndarray], list[str]]:
    """Write the gallery twice, as `named` and as `plain`. Gives the other tiles, and their textures."""
    asked, truth = [], []
    for path in find_pictures(folder):
        rows = np.array_split(read_picture(path), GRID)
        tiles = [tile.copy() for row in rows for tile in np.array_split(row, GRID, axis=1)]
        for target in (gallery / "named" / path.stem, gallery / "plain"):
            target.mkdir(parents=True, exist_ok=True)
            for number, tile in enumerate(tiles[:STORED]):
                (target / f"{path.stem}.{number}.png").write_bytes(cv2.imencode(".png", tile)[1].tobytes())
        asked += tiles[STORED:]
        truth += [path.stem] * len(tiles[STORED:])
    return asked, truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="run the methods with this in their names")
    args = parser.parse_args()

    show("Encoders", "Naming, clean", "noisy", "Search, clean", "noisy", "ms")
    show(*["---"] * 6)
    with tempfile.TemporaryDirectory() as gallery:
        asked, truth = cut(args.folder, Path(gallery))
        trials = asked, noisy(asked, 4)
        for title in (title for title in METHODS if args.only in title):
            settings = Settings(**METHODS[title], keypoints="never")
            labeled, unlabeled = (trained(Path(gallery) / kind, settings)[0] for kind in ("named", "plain"))
            named = [ask(labeled, pictures) for pictures in trials]
            found = [ask(unlabeled, pictures, STORED).results for pictures in trials]
            labels = [[result.candidates[0].label for result in answers.results] for answers in named]
            tiles = [[near.image.rsplit(".", 2)[0] for result in each for near in result.neighbors] for each in found]
            show(title, *(percent(answers, truth) for answers in labels + tiles), f"{named[0].milliseconds:.1f}")


if __name__ == "__main__":
    main()
