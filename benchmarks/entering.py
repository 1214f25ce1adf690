"""Are small things that enter a real scene each reported once, with the right label and box?

Things are cut out of photos on a plain backdrop that the model has not seen (a sub-folder for each label). At a quarter
of the frame's height they slide into each scene, alone or in pairs, stay, and leave. One more is there from the start.
Each scene is also played empty.

    python -m benchmarks.entering MODEL.falcn PHOTOS --scenes PICTURE...
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge_agent import Recognizer
from edge_agent.pictures import Image
from edge_agent.pictures.backdrop import Backdrop, foreground_mask
from edge_agent.pictures.boxes import clip_box, iou
from edge_agent.pictures.files import read_picture
from edge_agent.pictures.frames import Frame
from edge_agent.pictures.masks import connected_regions
from edge_agent.results import Box
from edge_agent.video.pipeline import Pipeline
from trainer.encoding.faults import read_noise
from trainer.gallery.folder import read_gallery

WIDTH, HEIGHT, FPS = 640, 480, 10
SIDE = HEIGHT // 4
TURN, STAY, SLIDE = 7.0, 4.0, 0.5
"""Seconds: from one entry to the next, from entry to exit, and on the way in."""
TURNS = 4
LIGHTS_AT, NUDGE_AT = 2 * TURN + 2.5, 3 * TURN + 2.5


class Visit(NamedTuple):
    label: str
    picture: Image
    mask: Image
    box: Box
    """Of the thing within its picture."""
    corner: tuple[int, int]
    start: float

    def corner_at(self, now: float) -> tuple[int, int]:
        left, top = self.corner
        edge = -SIDE if left < WIDTH / 2 else WIDTH
        return left + round((edge - left) * max(0, 1 - (now - self.start) / SLIDE) * bool(self.start)), top

    def is_on_side_of(self, box: Box) -> bool:
        return (self.corner[0] < WIDTH / 2) == (box[0] + box[2] < 1)

    def box_at(self, now: float) -> Box:
        return clip_box(*(np.array(self.box) * SIDE + self.corner_at(now) * 2) / ((WIDTH, HEIGHT) * 2))


def cut_out(path: Path, backdrop: Backdrop) -> tuple[Image, Image, Box]:
    picture = cv2.resize(read_picture(path), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    region = connected_regions(foreground_mask(picture, backdrop))[0]
    return picture, region.mask, region.box


def plan(things: Iterator[tuple[str, Image, Image, Box]], rng: np.random.Generator) -> list[Visit]:
    visits = []
    for turn in range(TURNS + 1):
        for half in rng.permutation(2)[: 1 if turn % 2 == 0 else 2]:
            left = half * WIDTH // 2 + rng.integers(10, WIDTH // 2 - SIDE - 10)
            visits.append(Visit(*next(things), (int(left), int(rng.integers(10, HEIGHT - SIDE - 10))), turn * TURN))
    return visits


def film(scene: Image, visits: list[Visit], args: argparse.Namespace, rng: np.random.Generator) -> Iterator[Frame]:
    for now in np.arange(0, (TURNS + 1) * TURN, 1 / FPS):
        image = scene.copy()
        for visit in visits:
            if visit.start <= now < visit.start + STAY + (not visit.start):
                left, top = visit.corner_at(now)
                move = np.array([[1.0, 0, left], [0, 1, top]])
                picture, mask = (cv2.warpAffine(part, move, (WIDTH, HEIGHT)) for part in (visit.picture, visit.mask))
                cv2.copyTo(picture, mask, image)
        if args.disturbed and now >= LIGHTS_AT:
            image = cv2.multiply(image, (0.5, 0.55, 0.6, 0))
        if args.disturbed and now >= NUDGE_AT:
            nudge = cv2.getRotationMatrix2D((0, 0), 0.4, 1) + np.array([[0, 0, 7], [0, 0, -3]])
            image = cv2.warpAffine(image, nudge, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
        yield Frame(read_noise(image, args.noise / 40, rng), float(now))


def judge(visits: list[Visit], frames: Iterator[Frame], recognizer: Recognizer, tally: Counter[str]) -> None:
    """A visit is right if it starts one appearance with its label, and the box of that `new` event fits."""
    scene, began = Pipeline(recognizer), {}
    for frame in frames:
        start = time.thread_time()
        changes = scene.process(frame.image, frame.time)
        tally["seconds" if visits else "empty seconds"] += time.thread_time() - start
        tally["frames" if visits else "empty frames"] += 1
        for change in changes:
            began.setdefault(change.id, (frame.time, change.result.objects[0]))
    for visit in visits:
        kind = "entering" if visit.start else "there at start"
        during = [key for key, (at, _) in began.items() if visit.start <= at < visit.start + TURN]
        own = [key for key in during if began[key][1].label == visit.label and visit.is_on_side_of(began[key][1].box)]
        things = [began.pop(key) for key in own]
        fits = len(things) == 1 and iou(things[0][1].box, visit.box_at(things[0][0])) >= 0.5
        outcome = "right" if fits else "missed" if not things else "repeated" if len(things) > 1 else "box off"
        tally.update([kind, f"{kind}: {outcome}"])
    tally["false" if visits else "empty false"] += len(began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--scenes", type=Path, nargs="+", required=True)
    parser.add_argument("--noise", type=float, default=12, help="the sensor's, as a standard deviation in levels")
    parser.add_argument("--disturbed", action="store_true", help="dim and tint the light, and later nudge the camera")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    recognizer, rng, tally = Recognizer.load(args.model), np.random.default_rng(args.seed), Counter[str]()
    photos = read_gallery(args.photos).photos
    shuffled = (photos[number] for number in cycle(rng.permutation(len(photos))))
    if not recognizer.framing.backdrop:
        parser.error("the model's photos, and these, must share a plain backdrop")
    things = ((photo.label, *cut_out(photo.path, Backdrop(recognizer.framing.backdrop, 7))) for photo in shuffled)

    for path in args.scenes:
        scene = cv2.resize(read_picture(path), (WIDTH, HEIGHT))
        for visits in (plan(things, rng), []):
            judge(visits, film(scene, visits, args, rng), recognizer, tally)

    for kind in ("entering", "there at start"):
        counts = ", ".join(f"{tally[f'{kind}: {what}']} {what}" for what in ("missed", "repeated", "box off"))
        print(f"{kind}: {tally[f'{kind}: right'] / tally[kind]:.1%} of {tally[kind]} right ({counts})")
    print(f"false appearances: {tally['false']} beside the things, {tally['empty false']} in the empty scenes")
    busy, empty = (1000 * tally[f"{kind}seconds"] / tally[f"{kind}frames"] for kind in ("", "empty "))
    print(f"mean time a frame: {busy:.1f} ms with things, {empty:.1f} ms empty")


if __name__ == "__main__":
    main()
