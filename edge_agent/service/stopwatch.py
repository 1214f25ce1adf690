"""What `falcn-agent bench` measures. It watches the real recogniser at work, so it cannot drift from it."""

import statistics
import sys
import time
import timeit
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from types import FrameType

import cv2
import msgspec
import numpy as np

from edge_agent.encoders import BUILT_IN
from edge_agent.errors import PictureError
from edge_agent.index import Index
from edge_agent.modelfile.archive import open_model
from edge_agent.modelfile.tables import Packed
from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import clean
from edge_agent.pictures.files import decode_picture, read_picture
from edge_agent.recognizer import Recognizer
from edge_agent.retrieval.keypoints import ByKeypoints
from edge_agent.runtime import Graph
from edge_agent.runtime.choice import choose, formats_of
from edge_agent.service import device

_SIZE = 640, 480
_WARM_UP = 3
_FUNCTIONS = {
    clean.__code__: "Cleaning",
    **{encoder.encode.__code__: "Encoding" for encoder in BUILT_IN.values()},
    Index.search.__code__: "Search",
    ByKeypoints.retrieve.__code__: "Keypoints",
}
_GRAPHS = {"picture": "Encoding", "features": "Projection and routing", "embedding": "Scoring labels"}
"""A graph is known by its first input."""
_REST = "The rest"


class Figures(msgspec.Struct, frozen=True, kw_only=True):
    """Each stage's time is its median over the frames."""

    model: str
    runtime: str
    width: int
    height: int
    stages_ms: dict[str, float]
    median_ms: float
    p95_ms: float
    load_ms: float
    resident_mib: float | None
    temperature: float | None


def measure(path: Path, picture: Path | None, size: tuple[int, int] | None, threads: int, frames: int) -> Figures:
    with open_model(path) as model:
        runtime = choose(formats_of(model.manifest.parts))
        thumbnail = model.table("thumbnails", Packed)[0]
    try:
        frame = read_picture(picture, side=None) if picture else decode_picture(thumbnail)
    except PictureError as error:
        raise PictureError(f"{picture or path}: {error}") from error
    if size or not picture:
        frame = np.asarray(cv2.resize(frame, size or _SIZE))
    start = time.perf_counter()
    recognizer = Recognizer.load(path, threads)
    loading = time.perf_counter() - start
    whole = timeit.repeat(lambda: recognizer.recognize(frame), number=1, repeat=_WARM_UP + frames)[_WARM_UP:]
    laps = [_laps(recognizer.recognize, frame) for _ in range(frames)]
    return Figures(
        model=recognizer.model_id,
        runtime=runtime.name,
        width=frame.shape[1],
        height=frame.shape[0],
        stages_ms={stage: _ms(statistics.median(lap[stage] for lap in laps)) for stage in laps[0]},
        median_ms=_ms(statistics.median(whole)),
        p95_ms=_ms(float(np.quantile(whole, 0.95))),
        load_ms=_ms(loading),
        resident_mib=device.resident_mib(),
        temperature=device.temperature(),
    )


def _laps(recognize: Callable[[Image], object], frame: Image) -> dict[str, float]:
    """The seconds that one frame spends in each stage, in the order in which it reaches them."""
    spent: defaultdict[str, float] = defaultdict(float)
    running, stage, since = None, "", 0.0

    def watch(call: FrameType, event: str, _: object) -> None:
        nonlocal running, stage, since
        if event == "call" and not running and (stage := _stage_of(call)):
            running, since = call, time.perf_counter()
        elif event == "return" and call is running:
            spent[stage] += time.perf_counter() - since
            running = None

    start = time.perf_counter()
    sys.setprofile(watch)
    try:
        recognize(frame)
    finally:
        sys.setprofile(None)
    return {**spent, _REST: time.perf_counter() - start - sum(spent.values())}


def _stage_of(call: FrameType) -> str:
    if call.f_code is Graph.__call__.__code__:
        return _GRAPHS[next(iter(call.f_locals["inputs"]))]
    return _FUNCTIONS.get(call.f_code, "")


def _ms(seconds: float) -> float:
    return round(1000 * seconds, 3)
