"""Measure a model on test photos, clean and under camera faults.

FOLDER is laid out like a gallery. Photos of labels that the model lacks count as strangers.

examples:
  falcn evaluate shop.falcn test-photos --html report.html
  falcn evaluate shop.falcn test-photos --against old.falcn
"""

import argparse
from pathlib import Path

from edge_agent.console import print_json
from edge_agent.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.falcn")
    add("folder", type=Path, metavar="FOLDER", help="photos that the model was not trained on")
    add("--labels", metavar="filenames|FILE.csv", help="take labels from the files' names or from a table")
    add("--strangers", type=Path, metavar="FOLDER", help="more photos whose right answer is unknown")
    add("--against", type=Path, metavar="OLD.falcn", help="show what got better and worse, also on the page MODEL.html")
    add("--json", action="store_true", help="print everything as JSON")
    add("--html", type=Path, metavar="PAGE.html", help="also write a page with plots and the worst mistakes")


def run(args: argparse.Namespace) -> None:
    from trainer.evaluation import evaluate
    from trainer.evaluation.summary import evaluation_summary
    from trainer.progress import ProgressBars

    page = args.html or (args.model.with_suffix(".html") if args.against and not args.json else None)
    with ProgressBars() as progress:
        evaluation = evaluate(args.model, args.folder, args.labels, args.strangers, page, progress, args.against)
    if args.json:
        print_json(evaluation)
    else:
        print(evaluation_summary(evaluation))
        if args.against:
            print(printable(f"The pictures are in {page}"))
