"""Is the agent's memory flat over 500,000 frames?

The real agent reads a long video in which pictures come and go, and a live MJPEG stream. Snapshots and events for
unknown things are on, and the broker is killed at each tenth of the way.

    python -m benchmarks.soak MODEL.falcn GALLERY
"""

import argparse
import tempfile
import time
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import psutil

from edge_agent.pictures.files import find_pictures, read_picture
from tests.support.agent import AgentProcess
from tests.support.cameras import WebCamera, write_clip
from tests.support.servers import Mosquitto
from tests.support.subscriber import Subscriber

SIZE, FPS, SECONDS_EACH = (160, 120), 10, 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("gallery", type=Path, help="pictures to show to the camera")
    parser.add_argument("--frames", type=int, default=500_000)
    args = parser.parse_args()
    pictures = [read_picture(path) for path in islice(find_pictures(args.gallery), 0, 200, 10)]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clip = write_clip(folder / "clip.avi", [(picture, SECONDS_EACH) for picture in pictures], FPS, SIZE)
        # A playlist, because the index of one long file would grow in the decoder.
        repeats = args.frames // (len(pictures) * SECONDS_EACH * FPS) + 2
        (folder / "long.ffconcat").write_text("ffconcat version 1.0\n" + f"file {clip.name}\n" * repeats)
        with (
            WebCamera(cv2.resize(pictures[0], SIZE)) as live,
            Mosquitto(folder) as broker,
            Subscriber(broker.port, "falcn/shop/status") as subscriber,
        ):
            sources = {"video": "long.ffconcat", "live": f"{live.url}/stream"}
            cameras = [
                {"name": n, "source": source, "snapshots": True, "unknown": True} for n, source in sources.items()
            ]
            with AgentProcess(folder, args.model, broker.url, cameras) as agent:
                print(f"{'frames':>8}{'recognitions':>14}{'events':>8}{'MiB':>8}{'files':>7}{'threads':>9}")
                for mark in np.linspace(0, args.frames, 11)[1:]:
                    while (totals := totals_of(subscriber.latest("#")))[0] < mark:
                        assert agent.process.poll() is None
                        time.sleep(1)
                    process = psutil.Process(agent.process.pid)
                    used = f"{process.memory_info().rss / 2**20:>8.1f}{process.num_fds():>7}{process.num_threads():>9}"
                    print(f"{totals[0]:>8}{totals[1]:>14}{totals[2]:>8}{used}", flush=True)
                    broker.kill()
                    broker.start()


def totals_of(status: dict) -> list[int]:
    cameras = status.get("cameras", {}).values()
    return [sum(camera[count] for camera in cameras) for count in ("frames", "recognitions", "events")]


if __name__ == "__main__":
    main()
