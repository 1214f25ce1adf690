"""Time each stage of recognition on this device.

Stop the agent first, or the two will slow each other down.

examples:
  falcn-agent bench shop.falcn
  falcn-agent bench shop.falcn --size 1920x1080 --threads 4 --runtime ai-edge-litert
"""

import argparse
import os
from pathlib import Path

from edge_agent.console import positive, print_json

_MOST_SIDE = 8192


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.falcn")
    add("--picture", type=Path, metavar="FILE", help="a frame of your camera (default: one of the model's thumbnails)")
    add("--size", type=size, metavar="WIDTHxHEIGHT", help="of the frame (default: the picture's, or 640x480)")
    add("--threads", type=positive, default=1, metavar="N", help="cores for the network (default: %(default)s)")
    add("--frames", type=positive, default=100, metavar="N", help="how many to time (default: %(default)s)")
    add(
        "--runtime",
        choices=("onnxruntime", "ai-edge-litert", "tflite-runtime"),
        help="(default: the one that the agent would take)",
    )
    add("--json", action="store_true", help="print the figures as JSON")


def size(text: str) -> tuple[int, int]:
    width, height = map(positive, text.lower().split("x"))
    if max(width, height) > _MOST_SIDE:
        raise argparse.ArgumentTypeError(f"a side can have {_MOST_SIDE} pixels at most")
    return width, height


def run(args: argparse.Namespace) -> None:
    from edge_agent.runtime.selection import RUNTIME_VARIABLE
    from edge_agent.service.benchmark import measure

    if args.runtime:
        os.environ[RUNTIME_VARIABLE] = args.runtime
    found = measure(args.model, args.picture, args.size, args.threads, args.frames)
    if args.json:
        print_json(found)
        return
    threads = f"{args.threads} thread{'s' * (args.threads > 1)}"
    print(f"Model {found.model} on {found.runtime}, {threads}, frames of {found.width}x{found.height}\n")
    for stage, milliseconds in found.stages_ms.items():
        print(f"{stage:<24}{milliseconds:9.2f} ms{milliseconds / sum(found.stages_ms.values()):6.0%}")
    print(f"\n{'Frame to answer':<24}{found.median_ms:9.2f} ms, {1000 / found.median_ms:.1f} frames a second")
    print(f"{'  slowest twentieth':<24}{found.p95_ms:9.2f} ms")
    print(f"{'Loading':<24}{found.load_ms:9.0f} ms")
    if found.resident_mib:
        print(f"{'Memory':<24}{found.resident_mib:9.0f} MiB")
    if found.temperature is not None:
        print(f"{'Temperature':<24}{found.temperature:9.0f} C")
