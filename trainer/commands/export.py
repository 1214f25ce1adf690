"""Write a model as one ONNX or TFLite graph, for use in other programs.

The graph goes from a picture to a label's number, or -1 for unknown. docs/export.md says how to feed it.
It replaces only the files of an earlier export, and only if they have not been changed since.

example:
  falcn export shop.falcn --format tflite -o exported
"""

import argparse
import sys
from pathlib import Path

from edge_agent.console import add_json_argument, print_json
from edge_agent.text import as_text, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.falcn")
    add("--format", choices=("onnx", "tflite"), default="onnx", help="(default: %(default)s)")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="gets the graph, model.json and labels.txt")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    from trainer.export import export

    (graph, *others), remarks = export(args.model, args.output, args.format)
    if args.json:
        print_json({"files": list(map(as_text, [graph, *others])), "remarks": remarks})
        return
    for remark in remarks:
        print(printable(remark), file=sys.stderr)
    beside = " and ".join([", ".join(file.name for file in others[:-1]), others[-1].name])
    print(printable(f"Wrote {as_text(graph)} ({graph.stat().st_size / 1e6:.1f} MB), with {beside}."))
