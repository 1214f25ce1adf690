"""What `falcn-agent bench` measures: the latency of each stage of the real recognizer."""

import statistics
import time
from pathlib import Path

import cv2
import msgspec
import numpy as np

from edge_agent.encoders import Execution
from edge_agent.errors import PictureError
from edge_agent.modelfile.archive import open_model
from edge_agent.modelfile.tables import Packed
from edge_agent.pictures import Image
from edge_agent.pictures.files import decode_picture, read_picture
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.runtime.selection import choose_runtime, formats_of
from edge_agent.service import device
from edge_agent.timing import Stopwatch

_SIZE = 640, 480
_WARM_UP = 3


class Timings(msgspec.Struct, frozen=True, kw_only=True):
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


def measure(path: Path, picture: Path | None, size: tuple[int, int] | None, threads: int, frames: int) -> Timings:
    """Time a model's loading, and its recognition of so many frames of a picture or of its first thumbnail."""
    with open_model(path) as model:
        runtime = choose_runtime(formats_of(model.manifest.parts))
        thumbnail = model.table("thumbnails", Packed)[0]
    try:
        frame = read_picture(picture, side=None) if picture else decode_picture(thumbnail)
    except PictureError as error:
        raise PictureError(f"{picture or path}: {error}") from error
    if size or not picture:
        frame = np.asarray(cv2.resize(frame, size or _SIZE))
    start, stopwatch = time.perf_counter(), Stopwatch()
    with open_model(path) as model:
        recognizer = Recognizer(model, Execution(threads, timer=stopwatch))
    loading = time.perf_counter() - start
    laps = [_time_stages(recognizer, frame, stopwatch) for _ in range(_WARM_UP + frames)][_WARM_UP:]
    whole = [sum(lap.values()) for lap in laps]
    return Timings(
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


def _time_stages(recognizer: Recognizer, frame: Image, stopwatch: Stopwatch) -> dict[str, float]:
    """The seconds that one frame spends in each stage, in the order in which it reaches them."""
    stopwatch.seconds.clear()
    start = time.perf_counter()
    recognizer.recognize(frame)
    return {**stopwatch.seconds, "The rest": time.perf_counter() - start - sum(stopwatch.seconds.values())}


def _ms(seconds: float) -> float:
    return round(1000 * seconds, 3)
