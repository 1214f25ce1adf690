"""Hard voting against each member alone, and against the same encoders joined.

SET is a folder with `gallery/`, `queries/` and `strangers/`. The first two have a sub-folder for each label.

    python -m benchmarks.voting SET [--photos 6] [--encoder NAME[@SIZE]]...
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.asking import ask, noisy, percent, show, trained
from edge_agent.pictures.files import find_pictures, read_picture
from trainer.training import Settings

MEMBERS = ["mobilenetv3-large@148", "mobilenetv4-small@160", "inception-v3@139"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--photos", type=int, help="train on only so many of each label")
    parser.add_argument("--encoder", action="append", help=f"a member (default: {', '.join(MEMBERS)})")
    args = parser.parse_args()
    members = args.encoder or MEMBERS
    methods = {f"`{member}`": Settings(encoders=[member], keypoints="never") for member in members}
    methods["Vote"] = Settings(encoders=members, vote=True, keypoints="never")
    methods["Joined"] = Settings(encoders=members, keypoints="never")

    paths = list(find_pictures(args.set / "queries"))
    truth, queries = [path.parent.name for path in paths], list(map(read_picture, paths))
    trials = queries, noisy(queries, 2)
    strangers = list(map(read_picture, find_pictures(args.set / "strangers")))
    show(f"`{args.set.name}`", "Top-1, clean / noisy", "Named, clean / noisy", "Strangers unknown", "ms", "MB")
    show(*["---"] * 6)
    with tempfile.TemporaryDirectory() as gallery:
        for label in (args.set / "gallery").iterdir():
            (Path(gallery) / label.name).mkdir()
            for photo in sorted(find_pictures(label))[: args.photos]:
                shutil.copy(photo, Path(gallery) / label.name)
        for title, settings in methods.items():
            recognizer, megabytes = trained(Path(gallery), settings)
            both = [ask(recognizer, pictures) for pictures in trials]
            show(
                title,
                " / ".join(percent([result.candidates[0].label for result in each.results], truth) for each in both),
                " / ".join(percent([result.label for result in each.results], truth) for each in both),
                percent([result.label for result in ask(recognizer, strangers).results], [None]),
                f"{both[0].milliseconds:.1f}",
                f"{megabytes:.0f}",
            )


if __name__ == "__main__":
    main()
