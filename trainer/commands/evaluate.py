"""Measure a model on test photos, clean and under camera faults.

FOLDER is laid out like a gallery. Photos of labels that the model lacks count as strangers.

example:
  falcn evaluate shop.falcn test-photos --html report.html
"""

import argparse
import sys
from pathlib import Path

import msgspec

from edge_agent.errors import FalcnError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.falcn")
    add("folder", type=Path, metavar="FOLDER", help="photos that the model was not trained on")
    add("--labels", metavar="filenames|FILE.csv", help="take labels from the files' names or from a table")
    add("--strangers", type=Path, metavar="FOLDER", help="more photos whose right answer is unknown")
    add("--json", action="store_true", help="print everything as JSON")
    add("--html", type=Path, metavar="PAGE.html", help="also write a page with plots and the worst mistakes")


def run(args: argparse.Namespace) -> None:
    from edge_agent.storage import replacing
    from trainer.progress import ProgressBars
    from trainer.reports.evaluation import evaluate
    from trainer.reports.page import render_page
    from trainer.reports.summary import evaluation_summary

    if args.html and args.html.suffix.lower() not in (".html", ".htm"):
        raise FalcnError(f"{args.html}: the page's name must end in .html")
    if args.html and not args.html.parent.is_dir():
        raise FalcnError(f"{args.html.parent}: no such folder for the page")
    with ProgressBars() as progress:
        evaluation, pictures = evaluate(args.model, args.folder, args.labels, args.strangers, progress)
    if args.json:
        sys.stdout.buffer.write(msgspec.json.encode(evaluation) + b"\n")
    else:
        print(evaluation_summary(evaluation))
    if args.html:
        with replacing(args.html) as draft:
            draft.write_text(render_page(evaluation, pictures, args.model), "utf-8", "replace")
