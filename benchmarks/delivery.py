"""Does every event arrive, in order, while the broker, the network and the agent keep failing?

The real agent watches a folder that pictures are dropped into. Every second or two, mosquitto or the agent gets
SIGKILL, the network between them goes silent, or the subscriber's does.

    python -m benchmarks.delivery MODEL.falcn
"""

import argparse
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np

from tests.support.agent import AgentProcess
from tests.support.cameras import jpeg
from tests.support.servers import Mosquitto, Relay
from tests.support.subscriber import Subscriber
from tests.support.waiting import wait_until


def drop_pictures(folder: Path, count: int, seconds: float) -> None:
    picture = jpeg(np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8))
    for number in range(count):
        (folder / f"{number:06}.jpg").write_bytes(picture)
        time.sleep(seconds / count)


def kill(victim: Mosquitto | AgentProcess) -> None:
    victim.kill()
    time.sleep(random.uniform(0, 1))
    victim.start()


def partition(path: Relay) -> None:
    path.silent = True
    time.sleep(random.uniform(0.5, 3))
    path.silent = False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=150, help="how long the pictures keep coming")
    args = parser.parse_args()
    random.seed(0)
    pictures, suffered = args.events // 2, Counter[str]()  # each gives a `new` and an `end`

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in").mkdir()
        camera = {"source": "watch:in", "unknown": True}
        with (
            Mosquitto(folder, "persistence true", "autosave_interval 5", "max_queued_messages 0") as broker,
            Relay(broker.port) as uplink,
            Relay(broker.port) as downlink,
            Subscriber(downlink.port, "falcn/+/+/match", keepalive=1) as subscriber,
            AgentProcess(folder, args.model, f"127.0.0.1:{uplink.port}", [camera]) as agent,
        ):
            broker.stop()  # saves the subscriber's session
            broker.start()
            faults = {
                "broker kills": lambda: kill(broker),
                "agent kills": lambda: kill(agent),
                "agent partitions": lambda: partition(uplink),
                "subscriber partitions": lambda: partition(downlink),
            }
            dropper = threading.Thread(target=drop_pictures, args=(folder / "in", pictures, args.seconds))
            dropper.start()
            while dropper.is_alive():
                time.sleep(random.uniform(0.5, 2))
                fault = random.choice(list(faults))
                faults[fault]()
                suffered[fault] += 1
            last = f"{pictures - 1:06}.jpg".encode()
            wait_until(lambda: all(last in message.payload for message in subscriber.messages[-2:]), 300)
            events, received = subscriber.events(), len(subscriber.messages)

    numbers = [event["seq"] for event in events]
    steps = Counter((event["id"], event["type"]) for event in events)
    failures = {
        "missing by seq": max(numbers) - len(set(numbers)),
        "out of order": sum(np.diff(numbers) < 0),
        "changes of epoch": len({event["epoch"] for event in events}) - 1,
        "pictures without an event": pictures - len({event["image"] for event in events}),
        "appearances without one end": sum(steps[appearance, "end"] != 1 for appearance, _ in steps),
    }
    for what, count in ({"events": len(events), "repeats": received - len(events)} | suffered | failures).items():
        print(f"{what:<28}{count:>8}")
    return any(failures.values())


if __name__ == "__main__":
    sys.exit(main())
