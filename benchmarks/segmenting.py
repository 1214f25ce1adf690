"""How well does each method segment, clean and under noise?

Drawn pictures have a known truth. PHOTOS has a folder for each photo, with `photo.jpg` and people's segmentations as
`truth*.png`.

    python -m benchmarks.segmenting [PHOTOS]
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from skimage.metrics import variation_of_information
from sklearn.metrics.cluster import contingency_matrix

from edge_agent.pictures.files import read_picture
from trainer.segmenting import METHODS, segment

SIDE = 192
LEAST_CONTRAST = 50


def gaussian(picture: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    return np.clip(np.rint(picture + rng.normal(0, sigma, picture.shape)), 0, 255).astype(np.uint8)


def impulse(picture: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(picture.shape) < share, rng.choice([0, 255], picture.shape), picture).astype(np.uint8)


NOISES = {
    "clean": lambda picture, rng: picture,
    "Gaussian 15": lambda picture, rng: gaussian(picture, 15, rng),
    "Gaussian 30": lambda picture, rng: gaussian(picture, 30, rng),
    "Gaussian 50": lambda picture, rng: gaussian(picture, 50, rng),
    "impulse 10%": lambda picture, rng: impulse(picture, 0.1, rng),
    "impulse 30%": lambda picture, rng: impulse(picture, 0.3, rng),
    "Gaussian 30 + impulse 10%": lambda picture, rng: impulse(gaussian(picture, 30, rng), 0.1, rng),
}
PHOTO_NOISES = ("clean", "Gaussian 30", "impulse 10%")


def drawn(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A picture of two to five flat colours in ellipses and boxes, and its truth. Every third or so is grey."""
    count, channels = rng.integers(2, 6), rng.choice([1, 3, 3])
    while True:
        colors = rng.integers(10, 246, (count, channels)).repeat(3 // channels, axis=1)
        if np.linalg.norm(colors[:, None] - colors, axis=2)[np.triu_indices(count, 1)].min() >= LEAST_CONTRAST:
            break
    truth = np.zeros((SIDE, SIDE), np.uint8)
    while np.bincount(truth.ravel(), minlength=count).min() < 0.05 * truth.size:
        truth[:] = 0
        for region in [*range(1, count)] * 2:
            box = (rng.uniform(0, SIDE, 2).tolist(), (rng.uniform(0.1, 0.6, 2) * SIDE).tolist(), rng.uniform(0, 180))
            if rng.random() < 0.5:
                cv2.ellipse(truth, box, region, -1)
            else:
                cv2.fillConvexPoly(truth, cv2.boxPoints(box).astype(np.int32), region)
    return colors.astype(np.uint8)[truth], truth


def pixel_errors(regions: np.ndarray, truth: np.ndarray) -> float:
    """The percentage of pixels that are wrong when regions are paired with the true ones as well as can be."""
    counts = contingency_matrix(truth.ravel(), regions.ravel())
    return 100 * (1 - counts[linear_sum_assignment(counts, maximize=True)].sum() / truth.size)


def agreement(regions: np.ndarray, truths: list[np.ndarray]) -> np.ndarray:
    """The probabilistic Rand index, which is the mean Rand index, and the variation of information in bits."""

    def rand(truth: np.ndarray) -> float:
        counts = np.bincount((truth.astype(int) * 256 + regions).ravel())
        first, second, both = (
            (n * (n - 1)).sum() for n in (np.bincount(truth.ravel()), np.bincount(regions.ravel()), counts)
        )
        return 1 - (first + second - 2 * both) / (truth.size * (truth.size - 1))

    return np.mean([(rand(truth), variation_of_information(truth, regions).sum()) for truth in truths], axis=0)


def table(header: list[str], rows: dict[str, list[str]]) -> None:
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for title, cells in rows.items():
        print(f"| {title} | {' | '.join(cells)} |")
    print(flush=True)


def on_drawings(count: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    drawings = [drawn(rng) for _ in range(count)]
    rows = {}
    for name, noise in NOISES.items():
        cases = [(noise(picture, rng), truth, int(truth.max()) + 1) for picture, truth in drawings]
        errors = [[pixel_errors(segment(p, m, n).regions, truth) for p, truth, n in cases] for m in METHODS]
        found = np.mean([segment(picture).regions.max() + 1 == regions for picture, _, regions in cases])
        rows[name] = [*(f"{np.mean(each):.2f}" for each in errors), f"{found:.0%}"]
    table(["Wrong pixels, %", *(f"`{method}`" for method in METHODS), "Number of regions found"], rows)


def on_photos(folder: Path, regions: int | None, seed: int) -> None:
    rng = np.random.default_rng(seed)
    figures = {(method, noise): [] for method in METHODS for noise in PHOTO_NOISES}
    for case in sorted(folder.iterdir()):
        truths = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted(case.glob("truth*.png"))]
        for noise in PHOTO_NOISES:
            picture = NOISES[noise](read_picture(case / "photo.jpg"), rng)
            for method in METHODS:
                start = time.process_time()
                found = segment(picture, method, regions)
                seconds = time.process_time() - start
                figures[method, noise].append([*agreement(found.regions, truths), found.iterations, seconds])
    rows = {}
    for method in METHODS:
        each = np.array([figures[method, noise] for noise in PHOTO_NOISES])
        scores = [f"{rand:.3f} / {bits:.2f}" for rand, bits in each[..., :2].mean(axis=1)]
        rows[f"`{method}`"] = [
            *scores,
            f"{each[..., 2].mean():.0f}",
            f"{each[..., 3].mean():.2f} / {each[..., 3].max():.2f}",
        ]
    table(["PRI / VI", *PHOTO_NOISES, "Iterations", "Seconds, mean / most"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path, nargs="?")
    parser.add_argument("--drawings", type=int, default=30)
    parser.add_argument("--regions", type=int, help="for each photo (default: as many as it seems to have)")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    if args.drawings:
        on_drawings(args.drawings, args.seed)
    if args.photos:
        on_photos(args.photos, args.regions, args.seed)


if __name__ == "__main__":
    main()
