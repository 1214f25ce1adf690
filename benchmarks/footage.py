"""Are the events of real footage right, with default settings?

Each clip is a folder with `gallery/`, `clip.mp4` and `truth.json`. That has a `kind`, things or states, and `spans`,
each with a `label`, a `start` and an `end` in seconds, and `optional` if it need not be found.

    python -m benchmarks.footage FOLDER --seeds 0 1 2
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from edge_agent import Pipeline, Recognizer
from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.capture import video_frames
from trainer.training import Settings, train

SLACK, END_SLACK, SETTLING = 1.0, 3.0, 1.5
"""Seconds: by which an event may miss its span, by which an `end` may be late, and that a state may take to flip."""


class Appearance(NamedTuple):
    label: str | None
    start: float
    end: float


def replay(recognizer: Recognizer, clip: Path, tally: Counter[str]) -> list[Appearance]:
    pipeline, begun, appearances, now = Pipeline(recognizer), {}, [], 0.0
    for frame in filter(None, video_frames(clip, CameraSettings(""))):
        now, start = frame.time, time.thread_time()
        changes = pipeline.process(frame.image, now)
        tally["microseconds"] += round(1e6 * (time.thread_time() - start))
        begun |= {change.id: now for change in changes if change.type == "new"}
        appearances += [Appearance(c.result.label, begun[c.id], now) for c in changes if c.type == "end"]
    tally["milliseconds of footage"] += round(1000 * now)
    return appearances + [Appearance(change.result.label, begun[change.id], now) for change in pipeline.end_all()]


def judge_things(appearances: list[Appearance], spans: list[dict[str, Any]], tally: Counter[str]) -> None:
    """Spans and appearances are paired so that as many as possible are found, and then ended in time."""
    worth = np.zeros((len(spans), len(appearances)))
    for (row, span), (column, seen) in product(enumerate(spans), enumerate(appearances)):
        if seen.label == span["label"] and span["start"] - SLACK <= seen.start <= span["end"] + SLACK:
            in_time = -SLACK <= seen.end - span["end"] <= END_SLACK
            worth[row, column] = 1 if span.get("optional") else 100 + 10 * in_time
    pairs = worth[linear_sum_assignment(worth, maximize=True)]
    things, extra = sum(not span.get("optional") for span in spans), len(appearances) - int((pairs > 0).sum())
    tally.update(things=things, found=int((pairs >= 100).sum()), ended=int((pairs > 100).sum()), extra=extra)


def judge_states(appearances: list[Appearance], spans: list[dict[str, Any]], tally: Counter[str]) -> None:
    for span in spans:
        for moment in np.arange(span["start"] + SETTLING, span["end"] - 0.2, 0.1):
            tally.update(
                moments=1, right=[a.label for a in appearances if a.start <= moment < a.end] == [span["label"]]
            )
    tally.update(states=len(spans), flips=max(len(appearances) - len(spans), 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    args = parser.parse_args()
    cv2.setNumThreads(1)
    print("| Seed | Things | Found | Ended in time | Extra | Right state | Extra flips | A second of footage |")
    print("|---|---|---|---|---|---|---|---|")
    for seed in args.seeds:
        tally = Counter[str]()
        for clip in sorted(path.parent for path in args.folder.glob("*/truth.json")):
            with tempfile.TemporaryDirectory() as scratch:
                train(clip / "gallery", model := Path(scratch, "model.falcn"), Settings(seed=seed))
                appearances = replay(Recognizer.load(model), clip / "clip.mp4", tally)
            truth = json.loads((clip / "truth.json").read_text())
            (judge_things if truth["kind"] == "things" else judge_states)(appearances, truth["spans"], tally)
        counts = " | ".join(str(tally[key]) for key in ("things", "found", "ended", "extra"))
        cost, right = (
            tally["microseconds"] / tally["milliseconds of footage"],
            tally["right"] / max(tally["moments"], 1),
        )
        print(f"| {seed} | {counts} | {right:.1%} | {tally['flips']} | {cost:.0f} ms |", flush=True)


if __name__ == "__main__":
    main()
