"""Open a page to see, correct, retrain and push a gallery.

It prints its link, and runs until Ctrl-C. Only this computer can open it. A GALLERY that does not exist is made, and
the page guides you from there to a device that recognises your things.

examples:
  falcn studio photos
  falcn studio photos --broker mqtt://hub --key fleet-key
"""

import argparse
import os
import signal
import sys
import threading
import webbrowser
from importlib.util import find_spec
from pathlib import Path

from edge_agent.errors import FalcnError
from edge_agent.mqtt.settings import add_broker_arguments, broker_from_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("gallery", type=Path, metavar="GALLERY", help="a folder of photos, with a sub-folder for each thing")
    add("--port", type=int, default=0, metavar="N", help="the port to listen on (default: a free one)")
    add("--key", type=Path, metavar="NAME", help="the private key from `falcn keygen` (default: the studio's own)")
    add("--no-browser", dest="browser", action="store_false", help="only print the link")
    add_broker_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if not all(map(find_spec, ("flask", "waitress"))):
        raise FalcnError('the studio is not installed. Add it with: pip install ".[studio]"')

    from trainer.studio.server import serve
    from trainer.studio.workspace import Workspace

    def announce(link: str, one_time_link: str) -> None:
        print(link, flush=True)
        print("The studio runs at this link until you press Ctrl-C.", file=sys.stderr)
        if args.browser and sys.stdout.isatty() and _has_desktop():
            threading.Thread(target=webbrowser.open, args=(one_time_link,), daemon=True).start()

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    serve(Workspace(args.gallery, broker_from_arguments(args), args.key), args.port, announce)


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ))
