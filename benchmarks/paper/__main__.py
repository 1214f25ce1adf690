"""The FALCN paper's tables for any labelled folder, as the mean and the standard deviation over seeds.

A photo's label is its sub-folder or, for photos at the top, its name up to the first `_` or `.` (as in JAFFE).
docs/paper.md says how each figure is defined.

    python -m benchmarks.paper faces/orl faces/umist
    python -m benchmarks.paper grocery/gallery --tables groups --clean-only
"""

import argparse
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from benchmarks.paper import cleaning, clusters, naming
from benchmarks.paper.study import Study
from edge_agent.errors import FalcnError
from trainer.clustering import ENCODERS

TABLES = {
    "groups": clusters.groups,
    "sizes": clusters.sizes,
    "growth": clusters.growth,
    "cleaning": cleaning.errors,
    "features": naming.features,
    "heads": naming.heads,
    "curves": naming.curves,
}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--encoder", action="append", help="for `groups` and `growth`; the other tables use classic")
    parser.add_argument("--clean-only", action="store_true", help="leave the noisy photos out of `groups`")
    args = parser.parse_args(argv)
    cv2.setNumThreads(1)
    for folder in args.folders:
        try:
            study = Study(folder, range(args.seeds), args.encoder or ENCODERS, not args.clean_only)
        except FalcnError as error:
            parser.exit(1, f"{error}\n")
        print(f"# {folder}: {len(study.labels)} photos of {study.count} labels\n")
        with threadpool_limits(1):
            for name in args.tables:
                TABLES[name](study)


if __name__ == "__main__":
    main()
