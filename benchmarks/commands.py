"""How long do the commands take, and how many cores do they keep busy?

python -m benchmarks.commands MODEL.falcn PHOTOS
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from edge_agent.pictures.files import find_pictures

_RUNS = 5


def timed(program: str, *arguments: object) -> str:
    """The best of a few runs."""
    command, runs = [Path(sys.executable).with_name(program), *map(str, arguments)], []
    for _ in range(_RUNS):
        start, before = time.perf_counter(), os.times()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        seconds, after = time.perf_counter() - start, os.times()
        runs.append(
            (seconds, after.children_user + after.children_system - before.children_user - before.children_system)
        )
    seconds, busy = min(runs)
    return f"{seconds:6.2f} s on {busy / seconds:.1f} cores"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("photos", type=Path)
    args = parser.parse_args()
    photos = list(find_pictures(args.photos))
    rows = {
        "falcn --help": ("falcn", "--help"),
        "falcn-agent --help": ("falcn-agent", "--help"),
        "falcn query, 1 photo": ("falcn", "query", args.model, photos[0]),
        f"falcn query, {len(photos)} photos": ("falcn", "query", args.model, args.photos),
        f"falcn query, {8 * len(photos)} photos": ("falcn", "query", args.model, *[args.photos] * 8),
    }
    for name, command in rows.items():
        print(f"{name:<28}{timed(*command)}")


if __name__ == "__main__":
    main()
