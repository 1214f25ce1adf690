"""Train on sample photos, run the agent on a noisy clip, and print its events.

Everything happens on this machine, in a temporary folder.

example:
  falcn demo
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import msgspec

from edge_agent.errors import FalcnError
from edge_agent.protocol.events import Event

_NEXT_STEPS = """
Now your own things. Put a few photos of each into a folder named after it, under photos/, and run:

  {bin}falcn train photos -o mine.falcn
  {bin}falcn-agent run --model mine.falcn --camera 0 --broker mqtt://localhost

The second needs an MQTT broker, such as mosquitto. `{bin}falcn watch --broker mqtt://localhost` prints its events."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(args: argparse.Namespace) -> None:
    from trainer.demo.clip import PASSING, STORY, write_clip
    from trainer.gallery import samples

    with tempfile.TemporaryDirectory(prefix="falcn-demo-") as name:
        folder = Path(name)
        print(f"Training on four photos each of: {', '.join(samples.TAUGHT)}.", flush=True)
        samples.write_gallery(folder / "photos")
        _train(folder / "photos", folder / "demo.falcn")
        print(f"\nA noisy camera now shows: {', '.join(STORY)}.")
        print(f"Then the {' and the '.join(PASSING)} move through one scene together.")
        print(f"It was never taught {' or '.join(samples.UNTAUGHT)}. A subscriber receives:\n", flush=True)
        write_clip(folder / "camera.avi", STORY, PASSING)
        _watch(folder / "demo.falcn", folder / "camera.avi", folder / "state")
    print(_NEXT_STEPS.format(bin=_program_prefix()))


def _train(gallery: Path, model: Path) -> None:
    from trainer.graphs.encoders.cards import WeightsUnavailableError
    from trainer.progress import ProgressBars
    from trainer.training import Settings, train

    with ProgressBars() as progress:
        try:
            train(gallery, model, progress=progress)
        except WeightsUnavailableError:
            print("The model hub is out of reach, so this uses the classic encoder: no download, but less accurate.")
            train(gallery, model, Settings(encoders=["classic"]), progress)


def _watch(model: Path, clip: Path, state: Path) -> None:
    from edge_agent.mqtt.link import Link
    from edge_agent.mqtt.settings import BrokerSettings
    from trainer.commands.watch import describe
    from trainer.demo.broker import embedded_broker

    with embedded_broker() as url:
        link, finished = Link(BrokerSettings(url)), threading.Event()
        link.subscribe(
            "falcn/demo/+/match",
            lambda sent: print(describe(msgspec.json.decode(sent.payload, type=Event)), flush=True),
        )
        link.subscribe("falcn/demo/availability", lambda sent: finished.set() if sent.payload == b"offline" else None)
        with link.connected():
            flags = ["--model", model, "--camera", clip, "--broker", url, "--device", "demo", "--state", state]
            command = [sys.executable, "-m", "edge_agent", "run", *map(str, flags)]
            agent = subprocess.run(command, capture_output=True, text=True, check=False)
            if agent.returncode:
                raise FalcnError(f"the agent failed: {agent.stderr.strip()}")
            finished.wait(10)


def _program_prefix() -> str:
    """The folder that this command was started from, unless it is on the PATH."""
    return "" if shutil.which("falcn-agent") else f"{Path(sys.argv[0]).parent}{os.sep}"
