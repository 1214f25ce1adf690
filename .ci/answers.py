"""Does another processor or runtime give this machine's answers?

python .ci/answers.py record FOLDER               trains a model; saves frames and their answers. Needs the trainer
python .ci/answers.py check FOLDER RUNTIME...     asks again, on each runtime. Needs only the agent
"""

import os
import platform
import sys
from pathlib import Path

import msgspec
import numpy as np

from edge_agent import Recognizer, Result
from edge_agent.runtime.selection import RUNTIME_VARIABLE

TOLERANCE = 0.02
"""For scores and similarities. OpenCV resizes a little differently on ARM."""


def record(folder: Path) -> None:
    from trainer.encoding import faults
    from trainer.gallery import samples
    from trainer.training import Settings, train

    samples.write_gallery(folder / "gallery")
    train(folder / "gallery", folder / "model.falcn", Settings(keypoints="never", runtime="both"))
    frames = [samples.photograph(thing) for thing in ("cat", "coffee", "rocket", "the moon")]
    spoilers = faults.impulses, faults.darkness
    frames += [spoil(frame, 0.6, np.random.default_rng(0)) for spoil, frame in zip(spoilers, frames, strict=False)]
    np.savez(folder / "frames.npz", *frames)
    (folder / "answers.json").write_bytes(msgspec.json.encode(answers(folder)))


def answers(folder: Path) -> list[Result]:
    recognizer = Recognizer.load(folder / "model.falcn")
    return [recognizer.recognize(frame) for frame in np.load(folder / "frames.npz").values()]


def check(folder: Path, runtime: str) -> bool:
    os.environ[RUNTIME_VARIABLE] = runtime
    expected = msgspec.json.decode((folder / "answers.json").read_bytes(), type=list[Result])
    pairs = list(zip(answers(folder), expected, strict=True))
    same = sum((a.label, a.cluster) == (b.label, b.cluster) for a, b in pairs)
    drift = np.abs([(a.score - b.score, a.neighbors[0].similarity - b.neighbors[0].similarity) for a, b in pairs]).max()
    print(f"{platform.machine()}, {runtime}: {same} of {len(pairs)} answers are the same, scores within {drift:.4f}")
    return same == len(pairs) and drift <= TOLERANCE


if __name__ == "__main__":
    match sys.argv[1:]:
        case "record", folder:
            record(Path(folder))
        case "check", folder, *runtimes if runtimes:
            verdicts = [check(Path(folder), runtime) for runtime in runtimes]
            sys.exit(not all(verdicts))
        case _:
            sys.exit(__doc__)
