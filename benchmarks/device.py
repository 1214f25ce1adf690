"""What does the running agent cost: its start, its memory, and the way from a frame to a subscriber?

Needs mosquitto, mediamtx and ffmpeg. PICTURE must show something that MODEL knows.

    python -m benchmarks.device MODEL.falcn PICTURE
"""

import argparse
import queue
import shutil
import socket
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import psutil

from edge_agent import Recognizer
from edge_agent.pictures.files import decode_picture, read_picture
from tests.support.agent import AgentProcess
from tests.support.cameras import WebCamera, jpeg, rtsp_publisher
from tests.support.servers import MediaMtx, Mosquitto
from tests.support.subscriber import Subscriber
from tests.support.waiting import wait_until

_STARTS, _FRAMES, _PAUSE, _WATCH_SECONDS = 5, 200, 0.03, 20
_HD = (1280, 720)


def first_answer(folder: Path, broker: Mosquitto, model: Path, picture: Path) -> float:
    """Seconds from starting the process until its first event has arrived."""
    (folder / "in").mkdir(parents=True)
    shutil.copyfile(picture, folder / "in" / picture.name)
    with Subscriber(broker.port, "falcn/+/+/match") as subscriber:
        start = time.monotonic()
        with AgentProcess(folder, model, broker.url, [{"source": "in"}]):
            wait_until(lambda: subscriber.messages)
    return subscriber.messages[0].timestamp - start


def resident_mib(folder: Path, broker: Mosquitto, model: Path, source: str) -> float:
    folder.mkdir()
    with (
        Subscriber(broker.port, "falcn/+/+/match") as subscriber,
        AgentProcess(folder, model, broker.url, [{"source": source}]) as agent,
    ):
        wait_until(subscriber.events)
        time.sleep(_WATCH_SECONDS)
        return psutil.Process(agent.process.pid).memory_info().rss / 2**20


def latency(folder: Path, broker: Mosquitto, model: Path, picture: Path) -> tuple[float, float]:
    """Median seconds from publishing a JPEG to receiving its event, and for decoding and recognising it alone."""
    folder.mkdir()
    frame, recognizer = jpeg(cv2.resize(read_picture(picture), (640, 480))), Recognizer.load(model)
    arrivals, whole, alone = queue.SimpleQueue(), [], []
    with (
        Subscriber(broker.port, "falcn/+/+/match") as subscriber,
        AgentProcess(folder, model, broker.url, [{"source": "mqtt:frames"}]),
    ):
        subscriber.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        wait_until(lambda: subscriber.publish("frames", frame) or subscriber.messages)
        time.sleep(1)
        subscriber.client.on_message = lambda *_: arrivals.put(time.perf_counter())
        for _ in range(_FRAMES):
            start = time.perf_counter()
            subscriber.client.publish("frames", frame)
            whole.append(arrivals.get(timeout=10) - start)
            time.sleep(_PAUSE)  # both are timed after a pause, as between a camera's frames
            start = time.perf_counter()
            recognizer.recognize(decode_picture(frame))
            alone.append(time.perf_counter() - start)
            time.sleep(_PAUSE)
            while not arrivals.empty():
                arrivals.get()
    return statistics.median(whole), statistics.median(alone)


def measure(model: Path, picture: Path) -> None:
    with tempfile.TemporaryDirectory() as name, Mosquitto(folder := Path(name), "set_tcp_nodelay true") as broker:
        starts = [first_answer(folder / f"start {turn}", broker, model, picture) for turn in range(_STARTS)]
        print(f"first answer after {statistics.median(starts):.2f} s")
        whole, alone = (1000 * seconds for seconds in latency(folder / "latency", broker, model, picture))
        print(f"JPEG to subscriber {whole:.2f} ms, {whole - alone:.2f} more than decoding and recognising it")
        with WebCamera(cv2.resize(read_picture(picture), _HD)) as camera:
            print(f"{resident_mib(folder / 'jpeg', broker, model, f'{camera.url}/stream'):.0f} MiB with 720p MJPEG")
        with MediaMtx(folder) as server, rtsp_publisher(server, picture, size=_HD, fps=15):
            print(f"{resident_mib(folder / 'rtsp', broker, model, server.url):.0f} MiB with 720p H.264")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("picture", type=Path)
    args = parser.parse_args()
    measure(args.model, args.picture)


if __name__ == "__main__":
    main()
