"""What does a still scene cost, beyond decoding it?

A noisy 720p picture is streamed at 15 frames a second over RTSP, to the real agent and to a loop that only decodes.
Needs mediamtx and ffmpeg.

    python -m benchmarks.idle MODEL.falcn PICTURE
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.agent import AgentProcess
from tests.support.cameras import rtsp_publisher
from tests.support.servers import MediaMtx, Mosquitto
from tests.support.subscriber import Subscriber
from tests.support.waiting import wait_until

DECODER = "import cv2, sys\ncapture = cv2.VideoCapture(sys.argv[1])\nwhile capture.read()[0]: pass"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (
            MediaMtx(folder) as server,
            Mosquitto(folder) as broker,
            Subscriber(broker.port, "falcn/shop/status") as subscriber,
            rtsp_publisher(server, args.picture, size=(1280, 720), fps=15),
            AgentProcess(folder, args.model, broker.url, [{"source": server.url}]) as agent,
        ):
            wait_until(lambda: subscriber.latest("#").get("cameras", {}).get("camera", {}).get("health") == "ok")
            with subprocess.Popen([sys.executable, "-c", DECODER, server.url]) as decoder:
                time.sleep(12)
                first = subscriber.latest("#")["cameras"]["camera"]
                processes = [psutil.Process(process.pid) for process in (agent.process, decoder)]
                for process in processes:
                    process.cpu_percent()
                time.sleep(args.seconds)
                whole, decoding = (process.cpu_percent() for process in processes)
                decoder.kill()
            last = subscriber.latest("#")["cameras"]["camera"]

    frames, recognitions = (last[count] - first[count] for count in ("frames", "recognitions"))
    print(f"{frames} frames at {last['fps']} a second, of which {recognitions} were looked at")
    print(f"% of a core: agent {whole:.1f}, decoding alone {decoding:.1f}, beyond decoding {whole - decoding:.1f}")


if __name__ == "__main__":
    main()
