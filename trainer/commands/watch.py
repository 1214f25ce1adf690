"""Print a broker's events as readable lines, until Ctrl-C.

examples:
  falcn watch --broker mqtt://localhost
  falcn watch --broker mqtt://localhost --device shop --json
"""

import argparse
import queue
import sys
from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

import msgspec

from edge_agent.console import print_json
from edge_agent.mqtt.settings import add_broker_arguments, broker_from_arguments
from edge_agent.protocol.events import Event
from edge_agent.protocol.topics import ROOT, Topics
from edge_agent.text import printable
from trainer.text import local_time


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", metavar="ID", help="only this device (default: all)")
    parser.add_argument("--json", action="store_true", help="print each event as one line of JSON")
    parser.add_argument("--count", type=int, metavar="N", help="exit after this many events")
    add_broker_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from edge_agent.console import log_to_console
    from edge_agent.mqtt.link import Link

    log_to_console()
    base = Topics(args.device).base if args.device else f"{ROOT}/+"
    payloads: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    link = Link(broker_from_arguments(args))
    link.subscribe(f"{base}/+/match", lambda message: payloads.put(message.payload))
    link.subscribe(f"{base}/availability", lambda message: _note_availability(message.topic, message.payload))
    with link.connected():
        for event in islice(_fresh_events(payloads), args.count and max(args.count, 0)):
            if args.json:
                print_json(event)
            else:
                print(describe(event), flush=True)


def describe(event: Event, clock: str | None = None) -> str:
    """An event as one line, which starts with `clock` or else with its local time."""
    place = "/".join(filter(None, (event.device, event.camera, event.zone)))
    nearest = f"like {event.neighbors[0].image}" if event.neighbors and event.type != "end" else ""
    what = event.label or ("match" if event.objects else "unknown")
    parts = (
        clock or local_time(event.time, "%H:%M:%S"),
        place,
        f"{event.type:<6}",
        f"{what} {event.score:.2f}",
        event.image and f"in {event.image}",
        nearest,
    )
    return printable("  ".join(filter(None, parts)))


def _fresh_events(payloads: queue.SimpleQueue[bytes]) -> Iterator[Event]:
    """Events without their repeats. Gaps are noted."""
    latest: dict[tuple[str, str], int] = {}
    while True:
        try:
            event = msgspec.json.decode(payloads.get(timeout=0.5), type=Event)  # Windows cannot interrupt a long wait
        except queue.Empty:
            continue
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            _note(f"skipping a message that is no event: {error}")
            continue
        missed = event.seq - latest.get((event.device, event.epoch), event.seq - 1) - 1
        if missed > 0:
            _note(f"{event.device}: {missed} events were missed here")
        if missed >= 0:
            latest[event.device, event.epoch] = event.seq
            yield event


def _note_availability(topic: str, payload: bytes) -> None:
    if payload in (b"online", b"offline"):
        _note(f"{unquote(topic.split('/')[1])} is {payload.decode()}")


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)
