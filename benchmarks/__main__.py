"""Every figure of speed and memory in docs/benchmarks.md, with the peers timed in the same run.

SETS is the folder of the photo sets. Models, galleries and indexes stay in FOLDER, so only the first run is long:
about an hour, 12 GB of memory and 8 GB of disk. `--quick` leaves out the largest sizes.

    python -m benchmarks SETS FOLDER
"""

import argparse
import subprocess
import sys
from pathlib import Path

from edge_agent.pictures.files import find_pictures


def run(name: str, *arguments: object) -> None:
    print(f"\n== python -m benchmarks.{name}", *arguments, flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *map(str, arguments)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--quick", action="store_true")
    args = parser.parse_args()
    sets, folder, sizes = args.sets, args.folder, slice(-1 if args.quick else None)
    folder.mkdir(parents=True, exist_ok=True)
    run("frames", sets / "grocery", "--folder", folder)
    run("growth", sets, folder, "--counts", *[1000, 10_000, 100_000][sizes])
    thousand = folder / "1000 photos, 40 labels"
    run("device", thousand.with_suffix(".falcn"), next(find_pictures(thousand)))
    run("commands", thousand.with_suffix(".falcn"), sets / "grocery/queries")
    run("search", sets, folder, "--counts", *[100_000, 1_000_000][sizes])


if __name__ == "__main__":
    main()
