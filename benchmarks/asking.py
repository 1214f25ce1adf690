"""Training a model and asking it about pictures, clean and noisy."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_agent import Recognizer
from edge_agent.pictures.resizing import fit_within
from trainer.encoding.augmentation import WORKING_SIDE
from trainer.encoding.faults import FAULTS
from trainer.training import Settings, train

STRENGTH = 0.8


class Answers(NamedTuple):
    results: list
    milliseconds: float
    """Mean processor time for a picture, on one thread."""


def trained(gallery: Path, settings: Settings) -> tuple[Recognizer, float]:
    """A model of the gallery, and its size in megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.falcn"
        train(gallery, model, settings)
        return Recognizer.load(model), model.stat().st_size / 1e6


def noisy(pictures: Sequence[np.ndarray], copies: int) -> list[np.ndarray]:
    """That many copies of each picture in a row, which take training's kinds of fault in turn."""
    rng = np.random.default_rng(1)
    repeated = [fit_within(picture, WORKING_SIDE) for picture in pictures for _ in range(copies)]
    return [FAULTS[turn % len(FAULTS)](picture, STRENGTH, rng) for turn, picture in enumerate(repeated)]


def ask(recognizer: Recognizer, pictures: Sequence[np.ndarray], top: int = 1) -> Answers:
    start = time.process_time()
    results = [recognizer.recognize(picture, top=top) for picture in pictures]
    return Answers(results, 1000 * (time.process_time() - start) / len(pictures))


def percent(answers: Sequence, truth: Sequence) -> str:
    """How many answers are right. Each true label stands for an equal run of them."""
    right = np.array(answers, object).reshape(len(truth), -1) == np.array(truth, object)[:, None]
    return f"{100 * right.mean():.1f}"


def show(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
