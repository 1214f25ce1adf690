"""Show what a model file holds, after checking every part of it.

example:
  falcn info shop.falcn
"""

import argparse
from pathlib import Path

from edge_agent.console import print_json
from edge_agent.text import printable

_LABELS_LISTED = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL.falcn")
    parser.add_argument("--json", action="store_true", help="print everything as JSON, with all labels")


def run(args: argparse.Namespace) -> None:
    from trainer.text import count, join_first
    from trainer.training.model_info import read_model_info
    from trainer.training.summary import training_summary

    contents = read_model_info(args.model)
    if args.json:
        print_json(contents)
        return
    rows = {
        "Model": f"{contents.id}, format {contents.format}",
        "Encoders": ", ".join(contents.encoders),
        "Index": f"{count(contents.photos, 'photo')} in {count(contents.clusters, 'cluster')}",
        "Labels": join_first([f"{name} ({size})" for name, size in contents.labels.items()], _LABELS_LISTED) or "none",
        "Parts": ", ".join(f"{name} {size / 1e3:,.0f} kB" for name, size in contents.parts.items()),
    }
    for title, text in rows.items():
        print(printable(f"{title:<10}{text}"))
    print(f"\nTrained on {training_summary(contents.report)}")
