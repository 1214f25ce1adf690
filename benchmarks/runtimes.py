"""Does each runtime give the float model's answers?

A model is trained on each set, and the float graphs are kept as they are quantized. Both then answer the set's queries
and strangers, each as it is and under two random camera faults. Accuracy is the first candidate's, on the queries.

    python -m benchmarks.runtimes SET... [--preset NAME | --encoder NAME] [--old-python PATH]

tflite-runtime needs numpy 1, so give the Python of an environment that has it and the agent as --old-python.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from edge_agent.modelfile.archive import open_model, write_model
from edge_agent.runtime.base import TFLITE_SUFFIX
from edge_agent.runtime.selection import RUNTIME_VARIABLE
from trainer.encoding.faults import FAULTS
from trainer.gallery.folder import read_gallery
from trainer.graphs import parts
from trainer.graphs.encoders import loading
from trainer.presets import DEFAULT_PRESET, PRESETS
from trainer.teaching import migration
from trainer.training import Settings, train

ASK = """
import json, sys, time, cv2
from edge_agent import Recognizer
recognizer, answers = Recognizer.load(sys.argv[1]), []
for path in sys.stdin.read().splitlines():
    frame, start = cv2.imread(path), time.thread_time()
    result = recognizer.recognize(frame)
    answers.append([result.label, result.candidates[0].label, time.thread_time() - start])
print(json.dumps(answers))
"""


@contextmanager
def float_graphs() -> Iterator[dict[bytes, bytes]]:
    """Collects the float graph behind each stored one."""
    originals = {}

    def noting(store):
        def stored(model, *arguments, **options):
            original = model.SerializeToString()
            originals[result := store(model, *arguments, **options)] = original
            return result

        return stored

    with ExitStack() as stack:
        for module, name in (loading, "pack"), (parts, "quantize"), (migration, "quantize"):
            stack.enter_context(patch.object(module, name, noting(getattr(module, name))))
        yield originals


def train_both(gallery: Path, settings: Settings, stored: Path, exact: Path) -> None:
    with float_graphs() as originals:
        train(gallery, stored, settings)
    with open_model(stored) as model, exact.open("wb") as file:
        contents = {name: model.read(name) for name in model.manifest.parts if not name.endswith(TFLITE_SUFFIX)}
        graphs = {name: originals[contents[name]] for name in contents if name + TFLITE_SUFFIX in model.manifest.parts}
        write_model(file, model.manifest, contents | graphs)


def write_frames(photo_set: Path, folder: Path) -> dict[str, str | None]:
    """Each frame's path, and its label unless it is a stranger."""
    rng, truths = np.random.default_rng(0), {}
    for kind in "queries", "strangers":
        for photo in read_gallery(photo_set / kind).photos:
            picture = photo.read()
            for frame in [picture, *(fault(picture, 0.5, rng) for fault in rng.choice(FAULTS, 2, replace=False))]:
                cv2.imwrite(path := str(folder / f"{len(truths)}.bmp"), frame)
                truths[path] = photo.label if kind == "queries" else None
    return truths


def ask(python: str, runtime: str, model: Path, frames: dict[str, str | None]) -> tuple[np.ndarray, float, float]:
    """The labels, the accuracy, and the median seconds for a frame."""
    command, environment = [python, "-c", ASK, model], os.environ | {RUNTIME_VARIABLE: runtime}
    output = subprocess.check_output(command, input="\n".join(frames), text=True, env=environment)
    labels, firsts, seconds = zip(*json.loads(output), strict=True)
    accuracy = np.mean([first == truth for first, truth in zip(firsts, frames.values(), strict=True) if truth])
    return np.array(labels, object), accuracy, np.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+", help="folders with gallery/, queries/ and strangers/")
    parser.add_argument("--preset", choices=PRESETS, default=DEFAULT_PRESET)
    parser.add_argument("--encoder", action="append", default=[])
    parser.add_argument("--old-python")
    args = parser.parse_args()
    settings = Settings(preset=args.preset, encoders=args.encoder, keypoints="never", runtime="both")
    pythons = dict.fromkeys(["onnxruntime", "ai-edge-litert"], sys.executable) | {"tflite-runtime": args.old_python}

    print("| Set | Frames | Runtime | Same label | Accuracy | Float model's | ms a frame |\n" + "|---" * 7 + "|")
    for photo_set in args.sets:
        with tempfile.TemporaryDirectory() as name:
            stored, exact = Path(name, "stored.falcn"), Path(name, "float.falcn")
            train_both(photo_set / "gallery", settings, stored, exact)
            frames = write_frames(photo_set, Path(name))
            expected, float_accuracy, _ = ask(sys.executable, "onnxruntime", exact, frames)
            for runtime in filter(pythons.get, pythons):
                labels, accuracy, seconds = ask(pythons[runtime], runtime, stored, frames)
                figures = f"{np.mean(labels == expected):.1%} | {accuracy:.1%} | {float_accuracy:.1%}"
                print(
                    f"| {photo_set.name} | {len(frames)} | {runtime} | {figures} | {1000 * seconds:.1f} |", flush=True
                )


if __name__ == "__main__":
    main()
