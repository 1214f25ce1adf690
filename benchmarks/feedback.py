"""How much does relevance feedback help, and how long does a round take?

SETS is the folder of photo sets. Galleries are trained without their labels. In each of four rounds a simulated user
judges the best 20 unjudged photos. An error is a place among the best 20 that a relevant photo could have had.

    python -m benchmarks.feedback SETS [--only scenes grocery categories pasted few speed saved]
"""

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.segmenting import table
from edge_agent.pictures.boxes import iou
from edge_agent.pictures.files import find_pictures, read_picture
from trainer.feedback import Feedback, Search
from trainer.feedback.ranking import whole_picture_scores
from trainer.training import Settings, train

TOP, ROUNDS, DEPTH = 20, 4, 200
METHODS = ("no feedback", "Rocchio 1, 0.75, 0.15", "Rocchio 1, 4, 2", "without regions", "falcn")
CASES = ("scenes", "grocery", "categories", "pasted", "few", "speed", "saved")

Ranker = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the relevant and the irrelevant photos' numbers to photos' numbers, best first."""


class Task(NamedTuple):
    """Each gallery photo's things with their boxes, and pictures to search for with the thing that is meant."""

    name: str
    things: dict[str, dict[str, tuple | None]]
    queries: list[tuple[np.ndarray, str]]

    def wanted(self, thing: str, feedback: Feedback) -> np.ndarray:
        return np.array([thing in self.things[name] for name in feedback.names])

    def judge(self, search: Search, thing: str, names: list[str]) -> Search:
        search.judge(*([name for name in names if (thing in self.things[name]) is kind] for kind in (True, False)))
        return search


def from_set(photos: Path, work: Path, queries: int, rng: np.random.Generator) -> Task:
    (work / photos.name).mkdir(exist_ok=True)
    things = {}
    for path in find_pictures(photos / "gallery"):
        kind = path.name.partition("__")[0] if "__" in path.name else path.parent.name
        things[f"{kind}-{path.name}"] = {kind: None}
        shutil.copyfile(path, work / photos.name / f"{kind}-{path.name}")
    chosen = rng.permutation(list(find_pictures(photos / "queries")))[:queries]
    return Task(photos.name, things, [(read_picture(path), path.parent.name) for path in chosen])


def pasted(sets: Path, work: Path, count: int, queries: int, rng: np.random.Generator) -> Task:
    """Two of twelve turntable objects on each scene. The user means one of the query's two."""
    scenes = [cv2.resize(read_picture(path), (240, 160)) for path in find_pictures(sets / "scenes/gallery")]
    folders = rng.permutation(sorted((sets / "turntable/gallery").iterdir()))[:12]
    views = {folder.name: [read_picture(path) for path in find_pictures(folder)] for folder in folders}

    def compose() -> tuple[np.ndarray, dict]:
        picture, boxes = scenes[rng.integers(len(scenes))].copy(), {}
        for half, name in zip(rng.permutation(2), rng.choice(list(views), 2, replace=False), strict=True):
            side = int(rng.integers(70, 110))
            thing = cv2.resize(views[name][rng.integers(len(views[name]))], (side, side), interpolation=cv2.INTER_AREA)
            mask = cv2.medianBlur((thing.max(axis=2) > 55).astype(np.uint8), 5)
            x, y = 120 * half + rng.integers(120 - side), rng.integers(160 - side)
            picture[y : y + side, x : x + side][mask > 0] = thing[mask > 0]
            left, top, width, height = np.add(cv2.boundingRect(mask), (x, y, 0, 0)) / (240, 160, 240, 160)
            boxes[str(name)] = (left, top, left + width, top + height)
        return picture, boxes

    name, things = f"pasted-{count}", {}
    (work / name).mkdir(exist_ok=True)
    for number in range(count):
        picture, things[f"{number:05}.jpg"] = compose()
        cv2.imwrite(str(work / name / f"{number:05}.jpg"), picture)
    return Task(name, things, [(picture, next(iter(boxes))) for picture, boxes in (compose() for _ in range(queries))])


def opened(task: Task, work: Path, encoder: str, suffix: str = "") -> Feedback:
    model = work / f"{task.name}-{encoder}{suffix}.falcn"
    if not model.exists():
        train(work / task.name, model, Settings(encoders=[] if encoder == "default" else [encoder], keypoints="never"))
    return Feedback(model, work / task.name)


def rankers(feedback: Feedback, picture: np.ndarray) -> dict[str, Ranker]:
    photos, query, search = feedback.embeddings, feedback.recognizer.embed(picture), feedback.search(picture)

    def rocchio(towards: float, away: float) -> Ranker:
        def rank(good: np.ndarray, bad: np.ndarray) -> np.ndarray:
            liked, disliked = (photos[some].sum(axis=0) / max(1, len(some)) for some in (good, bad))
            return (-photos @ (query + towards * liked - away * disliked)).argsort()

        return rank

    def ours(good: np.ndarray, bad: np.ndarray) -> np.ndarray:
        search.judge(*([feedback.names[photo] for photo in some] for some in (good, bad)))
        return np.array([feedback.number_of(hit.image) for hit in search.ranking(DEPTH, unjudged=True)])

    def without_regions(good: np.ndarray, bad: np.ndarray) -> np.ndarray:
        return (-whole_picture_scores(query, photos, good, bad)).argsort()

    return dict(zip(METHODS, (rocchio(0, 0), rocchio(0.75, 0.15), rocchio(4, 2), without_regions, ours), strict=True))


def simulate(rank: Ranker, order: np.ndarray, wanted: np.ndarray, shown: np.ndarray) -> tuple[list, np.ndarray]:
    """The ranking after each round, and which photos were judged. The user sees only those that may be `shown`."""
    judged, orders = np.zeros(len(wanted), bool), []
    for _ in range(ROUNDS):
        judged[order[(shown & ~judged)[order]][:TOP]] = True
        order = rank(np.flatnonzero(judged & wanted), np.flatnonzero(judged & ~wanted))
        orders.append(order)
    return orders, judged


def misses(order: np.ndarray, wanted: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The errors, and how many there could be."""
    possible = min(TOP, (wanted & among).sum())
    return np.array([possible - wanted[order[among[order]][:TOP]].sum(), possible])


def compare(task: Task, feedback: Feedback, rng: np.random.Generator) -> tuple[dict[str, str], list[str]]:
    """Each method's errors on a half of the gallery that is never shown, and falcn's on what is left of the whole."""
    held_out, left, placed, nothing = [], [], [], np.zeros(0, int)
    for picture, thing in task.queries:
        wanted = task.wanted(thing, feedback)
        hidden = np.zeros(len(wanted), bool)
        for kind in (wanted, ~wanted):
            hidden[rng.permutation(np.flatnonzero(kind))[::2]] = True
        methods = rankers(feedback, picture)
        first = methods["no feedback"](nothing, nothing)
        runs = [simulate(rank, first, wanted, ~hidden)[0] for rank in methods.values()]
        held_out.append([[misses(order, wanted, hidden) for order in (run[0], run[-1])] for run in runs])

        orders, judged = simulate(rankers(feedback, picture)["falcn"], first, wanted, np.ones_like(wanted))
        left.append([misses(order, wanted, ~judged) for order in (first, orders[-1])])
        if task.name.startswith("pasted"):
            placed += box_overlaps(task, feedback, picture, thing, first)
    errors, rest = np.sum(held_out, axis=0), np.sum(left, axis=0)
    cells = {
        name: " / ".join(f"{100 * n / of:.1f}" for n, of in each) for name, each in zip(methods, errors, strict=True)
    }
    cells["no feedback"] = cells["no feedback"].partition(" ")[0]
    boxes = [f"{np.mean(np.array(placed) > least):.0%}" if placed else "" for least in (0.1, 0.5)]
    return cells, [f"{rest[0, 1] / len(left):.1f}", *(f"{100 * n / max(of, 1):.1f}" for n, of in rest), *boxes]


def with_few_verdicts(task: Task, feedback: Feedback) -> list[str]:
    """Each method's errors on the unjudged photos, given the two best relevant ones and the best irrelevant one."""
    errors, nothing = [], np.zeros(0, int)
    for picture, thing in task.queries:
        wanted, methods = task.wanted(thing, feedback), rankers(feedback, picture)
        first = methods["no feedback"](nothing, nothing)
        good, bad = first[wanted[first]][:2], first[~wanted[first]][:1]
        unjudged = ~np.isin(np.arange(len(wanted)), [*good, *bad])
        errors.append([misses(rank(good, bad), wanted, unjudged) for rank in methods.values()])
    return [f"{100 * n / of:.1f}" for n, of in np.sum(errors, axis=0)]


def box_overlaps(task: Task, feedback: Feedback, picture: np.ndarray, thing: str, first: np.ndarray) -> list[float]:
    """After one round, how well the box lies on the thing that is meant, in each right answer among the next 20."""
    search = task.judge(feedback.search(picture), thing, [feedback.names[photo] for photo in first[:TOP]])
    hits = [hit for hit in search.ranking(TOP, unjudged=True) if thing in task.things[hit.image]]
    return [iou(hit.box, task.things[hit.image][thing]) for hit in hits]


def speed(task: Task, work: Path) -> None:
    """On one thread, by CPU time."""
    opened(task, work, "classic")
    with tempfile.TemporaryDirectory() as cache:
        earlier, os.environ["FALCN_CACHE"] = os.environ.get("FALCN_CACHE", ""), cache
        for title in ("first use", "from the cache"):
            start = time.process_time()
            (feedback := opened(task, work, "classic")).prepare()
            print(f"Opening {len(feedback.names):,} photos, {title}: {time.process_time() - start:.2f} s")
        os.environ["FALCN_CACHE"] = earlier
    times = []
    for picture, thing in task.queries:
        search = feedback.search(picture)
        hits = search.ranking(TOP)
        for _ in range(ROUNDS):
            start = time.process_time()
            hits = task.judge(search, thing, [hit.image for hit in hits]).ranking(TOP, unjudged=True)
            times.append(1000 * (time.process_time() - start))
    print(f"A round: {np.median(times):.0f} ms at the median, {max(times):.0f} ms at most\n")


def saved(task: Task, work: Path, encoder: str) -> list[str]:
    """Precision@20 for the second half of the queries, before and after saving a round for each of the first."""
    before, half = opened(task, work, encoder), len(task.queries) // 2
    for picture, thing in task.queries[:half]:
        search = before.search(picture)
        task.judge(search, thing, [hit.image for hit in search.ranking(TOP)]).save()
    after = opened(task, work, encoder, "-judged")
    shutil.rmtree(work / task.name / ".falcn")

    def precision(feedback: Feedback) -> float:
        searches = ((feedback.search(picture).ranking(TOP), thing) for picture, thing in task.queries[half:])
        return 100 * np.mean([thing in task.things[hit.image] for hits, thing in searches for hit in hits])

    return [str(half), f"{precision(before):.1f}", f"{precision(after):.1f}"]


def run(sets: Path, work: Path, only: list[str], queries: int, seed: int) -> None:
    def task(name: str, count: int = queries) -> Task:
        rng = np.random.default_rng(seed)
        return pasted(sets, work, 800, count, rng) if name == "pasted" else from_set(sets / name, work, count, rng)

    pairs = [("scenes", "classic"), ("grocery", "default"), ("categories", "classic"), ("pasted", "classic")]
    found = {
        f"`{name}`, {encoder}": compare(each := task(name), opened(each, work, encoder), np.random.default_rng(seed))
        for name, encoder in pairs
        if name in only
    }
    if found:
        table(
            ["Errors in %, after 1 / 4 rounds", *METHODS], {row: [*cells.values()] for row, (cells, _) in found.items()}
        )
        header = ["Left unjudged", "Places to fill", "no feedback", "falcn", "Box IoU > 0.1", "Box IoU > 0.5"]
        table(header, {row: cells for row, (_, cells) in found.items()})
    if "few" in only:
        rows = {f"`{name}`, {e}": with_few_verdicts(each := task(name), opened(each, work, e)) for name, e in pairs}
        table(["Errors in %, after 3 verdicts", *METHODS], rows)
    if "speed" in only:
        speed(pasted(sets, work, 10_000, 20, np.random.default_rng(seed)), work)
    if "saved" in only:
        rows = {f"`{name}`, {encoder}": saved(task(name, 200), work, encoder) for name, encoder in pairs[:3]}
        table(["Precision@20", "Saved searches", "Before", "After training again"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for galleries and models, to use again with the same seed")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        run(args.sets, args.keep or Path(scratch), args.only, args.queries, args.seed)


if __name__ == "__main__":
    main()
