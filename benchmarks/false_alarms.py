"""How often does footage of things never taught start an appearance?

The videos are played again and again, each time with fresh noise of one kind and a new framing.

    python -m benchmarks.false_alarms MODEL.falcn... --videos VIDEO...
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, product
from pathlib import Path

import cv2
import numpy as np

from edge_agent import Recognizer
from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.capture import video_frames
from edge_agent.pictures.boxes import crop
from edge_agent.pictures.frames import Frame
from edge_agent.video.pipeline import Pipeline
from tests.support.cameras import noisy, specked

CAMERA = CameraSettings("")
NOISES = {
    "clean": lambda image, rng: image,
    "grain": lambda image, rng: noisy(image, rng, 25),
    "specks": specked,
    "dark": lambda image, rng: noisy(image / np.float32(5), rng, 4),
    "blur": lambda image, rng: noisy(cv2.blur(image, (9, 9)), rng, 8),
}


def replay(video: Path, noise: str, rng: np.random.Generator) -> Iterator[Frame]:
    left, top, right, bottom = rng.uniform(0, 0.2, 4)
    mirror = slice(None, None, rng.choice([1, -1]))
    for frame in filter(None, video_frames(video, CAMERA)):
        view = np.ascontiguousarray(crop(frame.image, (left, top, 1 - right, 1 - bottom))[:, mirror])
        yield replace(frame, image=NOISES[noise](view, rng))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--videos", type=Path, nargs="+", required=True)
    parser.add_argument("--minutes", type=float, default=60)
    args = parser.parse_args()
    recognizers = {path.stem: Recognizer.load(path) for path in args.models}
    alarms = {name: Counter[str]() for name in recognizers}
    rng, seconds = np.random.default_rng(0), 0.0

    for noise, video in cycle(product(NOISES, args.videos)):
        scenes = {name: Pipeline(recognizer) for name, recognizer in recognizers.items()}
        for frame in replay(video, noise, rng):
            for name, scene in scenes.items():
                begun = [change for change in scene.process(frame.image, frame.time) if change.type == "new"]
                alarms[name].update(f"{change.result.label} in {video.stem} with {noise}" for change in begun)
        if (seconds := seconds + frame.time) >= 60 * args.minutes:
            break

    for name, counts in alarms.items():
        print(f"{name}: {counts.total()} false `new` in {seconds / 60:.0f} minutes")
        for what, count in counts.most_common(5):
            print(f"  {count:>4} {what}")


if __name__ == "__main__":
    main()
