"""How many things are named rightly, and how many strangers, with the model's own threshold and beside peers.

SETS holds a folder for each set, with `gallery/`, `queries/` and `strangers/`, each with a sub-folder for each label.
`projects` draws small galleries from the sets, and takes their other labels for strangers. `sets` trains on each whole.

    python -m benchmarks.accuracy projects SETS categories grocery --preset balanced accurate --peers mobilenet siglip
    python -m benchmarks.accuracy sets SETS toys covers --noisy
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.peers import PEERS, Guess
from edge_agent import Recognizer
from edge_agent.pictures import Image
from edge_agent.pictures.files import find_pictures, read_picture
from edge_agent.pictures.resizing import fit_within
from edge_agent.results import THRESHOLD, logit, sigmoid
from trainer.encoding.augmentation import corrupt
from trainer.encoding.faults import FAULTS
from trainer.parallel import parallel_map
from trainer.presets import PRESETS
from trainer.training import Settings, train

SIZES, PHOTOS, MOST_ASKED = (1, 2, 4, 8), 5, 100
RATE = Settings().false_match_rate


class Task(NamedTuple):
    taught: list[Path]
    known: list[Path]
    strangers: list[Path]


class Outcome(NamedTuple):
    """The first candidate's score for the known things, or -inf if it is wrong, and for the strangers."""

    known: np.ndarray
    strangers: np.ndarray


def whole(folder: Path) -> Task:
    return Task(*(sorted(find_pictures(folder / part)) for part in ("gallery", "queries", "strangers")))


def drawn(task: Task, rng: np.random.Generator) -> Iterator[Task]:
    """A first project of each of the `SIZES`."""
    labels = sorted({path.parent.name for path in task.known})
    for size in SIZES:
        chosen = rng.choice(labels, size, replace=False).tolist()
        photos = ([path for path in task.taught if path.parent.name == label] for label in chosen)
        others = task.strangers + [path for path in task.known if path.parent.name not in chosen]
        yield Task(
            [own[number] for own in photos for number in rng.permutation(len(own))[:PHOTOS]],
            [path for path in task.known if path.parent.name in chosen],
            [others[number] for number in rng.permutation(len(others))[:MOST_ASKED]],
        )


def trained(preset: str, taught: Sequence[Path]) -> Guess:
    with tempfile.TemporaryDirectory() as scratch:
        for path in taught:
            (folder := Path(scratch, "gallery", path.parent.name)).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder)
        train(Path(scratch, "gallery"), model := Path(scratch, "model.falcn"), Settings(preset=preset))
        recognizer = Recognizer.load(model)

    def guess(picture: Image) -> tuple[str | None, float]:
        candidates = recognizer.recognize(picture).candidates
        return (candidates[0].label, candidates[0].score) if candidates else (None, 0.0)

    return guess


def spoiled(path: Path) -> Image:
    rng = np.random.default_rng(list(path.name.encode()))
    return corrupt(fit_within(read_picture(path), 640), int(rng.integers(len(FAULTS))), rng)


def ask(guess: Guess, task: Task, read: Callable[[Path], Image]) -> Outcome:
    known, strangers = (list(parallel_map(lambda path: guess(read(path)), paths)) for paths in task[1:])
    pairs = zip(known, task.known, strict=True)
    return Outcome(
        np.array([score if label == path.parent.name else -np.inf for (label, score), path in pairs]),
        np.array([score for _, score in strangers]),
    )


def figures(outcomes: Sequence[Outcome], *, calibrated: bool) -> str:
    """Top-1, then `open`, and then named / fooled at the thresholds for 1%, 5% and 10%, and how often 15% are."""

    def passing(threshold: float) -> np.ndarray:
        return 100 * np.array([[(scores > threshold).mean() for scores in outcome] for outcome in outcomes])

    cut = np.quantile(np.concatenate([outcome.strangers for outcome in outcomes]), 1 - RATE, method="higher")
    cells = [f"{passing(threshold)[:, 0].mean():.1f}" for threshold in (-np.inf, cut)]
    if calibrated:  # a score's log odds are those of the rate, so one training stands for all three
        shares = (passing(sigmoid(logit(RATE) - logit(rate)) - 1e-9).mean(axis=0) for rate in (0.01, RATE, 0.1))
        cells += [f"{named:.1f} / {fooled:.1f}" for named, fooled in shares]
        cells.append(f"{(passing(THRESHOLD - 1e-9)[:, 1] > 15).sum()} of {len(outcomes)}")
    return " | ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("projects", "sets"))
    parser.add_argument("folder", type=Path, metavar="SETS")
    parser.add_argument("names", nargs="+")
    parser.add_argument("--preset", nargs="*", choices=PRESETS, default=["balanced"])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=[])
    parser.add_argument("--noisy", action="store_true", help="also ask each photo under one of the camera faults")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    groups = {name: [whole(args.folder / name)] for name in args.names}
    if args.what == "projects":
        rng = np.random.default_rng(args.seed)
        groups = {"projects": [project for [task] in groups.values() for project in drawn(task, rng)]}
    entrants = {name: partial(trained, name) for name in args.preset} | {name: PEERS[name] for name in args.peers}
    readers = {"clean": cache(read_picture)} | ({"noisy": spoiled} if args.noisy else {})
    print("| Set | Recogniser | Photos | top-1 | open | 1% | 5% | 10% | Over 15% fooled |\n" + "|---" * 9 + "|")
    for group, tasks in groups.items():
        for name, fit in entrants.items():
            guesses = ((task, fit(task.taught)) for task in tasks)
            outcomes = [[ask(guess, task, read) for read in readers.values()] for task, guess in guesses]
            for kind, own in zip(readers, zip(*outcomes, strict=True), strict=True):
                print(f"| {group} | {name} | {kind} | {figures(own, calibrated=name in PRESETS)} |", flush=True)


if __name__ == "__main__":
    main()
