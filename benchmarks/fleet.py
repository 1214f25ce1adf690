"""How long does a push to a whole fleet take, and how many bytes?

Each device is the real agent, on threads of one of a few processes, with a state folder of its own and a camera that
sends nothing. It checks each model in a child process, as on a Pi. The broker is mosquitto on loopback.

    python -m benchmarks.fleet MODEL.falcn FOLDER_OF_A_NEW_THING
"""

import argparse
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from multiprocessing.synchronize import Event
from pathlib import Path

from tests.support.fleet import connect, device, new_key
from tests.support.servers import Mosquitto
from tests.support.waiting import wait_until
from trainer.fleet import push
from trainer.teaching.enrolling import enroll

PROCESSES = 4


def run_devices(folder: Path, url: str, names: list[str], trust: str, finished: Event) -> None:
    with ExitStack() as stack:
        agents = [stack.enter_context(device(folder, url, name, trust=[trust])) for name in names]
        finished.wait()
        for agent in agents:
            agent.stop()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--devices", type=int, default=100)
    args = parser.parse_args()
    names, spawning = [f"device-{number:03}" for number in range(args.devices)], multiprocessing.get_context("spawn")

    with tempfile.TemporaryDirectory() as name, Mosquitto(folder := Path(name)) as broker, ExitStack() as stack:
        os.environ["XDG_CONFIG_HOME"] = name  # for the pins of the devices' keys
        key, finished = new_key(folder / "key"), spawning.Event()
        enlarged = Path(shutil.copy(args.model, folder))
        enroll(enlarged, "a new thing", [args.photos])
        for share in range(PROCESSES):
            arguments = folder, broker.url, names[share::PROCESSES], key.pub, finished
            process = spawning.Process(target=run_devices, args=arguments)
            process.start()
            stack.callback(process.join)
        stack.callback(finished.set)
        fleet = stack.enter_context(connect(broker))
        wait_until(lambda: all(map(fleet.reaches, names)), 300)

        print("| Push | Model | Devices that run it | Time | Sent to each | Sent in all |\n|---|---|---|---|---|---|")
        complete = True
        for title, model in (("The first", args.model), ("With one label enrolled", enlarged)):
            started_at = time.monotonic()
            outcomes = push(fleet, model, names, key)
            seconds, sent = time.monotonic() - started_at, sum(outcome.bytes_sent for outcome in outcomes)
            done = sum(outcome.state == "done" for outcome in outcomes)
            complete &= done == len(names)
            print(
                f"| {title} | {model.stat().st_size / 1e6:.2f} MB | {done} of {len(names)} | {seconds:.1f} s"
                f" | {sent / len(names) / 1e3:,.0f} kB | {sent / 1e6:.1f} MB |",
                flush=True,
            )
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
