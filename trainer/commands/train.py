"""Learn a gallery of photos and write a model file.

A photo's label is the path of its folder within GALLERY. Photos at the top have none.

example:
  falcn train photos -o shop.falcn
"""

import argparse
import signal
import sys
from dataclasses import fields
from pathlib import Path

from edge_agent.console import add_json_argument, print_json
from edge_agent.text import as_text, printable
from trainer.presets import DEFAULT_PRESET, PRESETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("gallery", type=Path, metavar="GALLERY", help="a folder of photos, with a sub-folder for each thing")
    add("-o", "--output", type=Path, required=True, metavar="MODEL.falcn", help="the model file to write")
    network = parser.add_mutually_exclusive_group().add_argument
    network("--preset", choices=PRESETS, default=DEFAULT_PRESET, help="speed against accuracy (default: %(default)s)")
    network(
        "--encoder",
        dest="encoders",
        action="append",
        default=[],
        metavar="NAME[@SIZE]",
        help="classic or tamura, which need no download; a network's name; timm/NAME; or FILE.onnx. Repeat to combine",
    )
    add(
        "--kind",
        default="auto",
        metavar="things|states",
        help="whether labels are things to find, or states of one fixed view (default: as the photos suggest)",
    )
    add("--vote", action="store_true", help="train a member for each encoder, and let the majority name the label")
    add("--weights", type=Path, metavar="FOLDER", help="take networks' .safetensors files from here, not from the hub")
    add("--labels", metavar="filenames|FILE.csv", help="take labels from the files' names or from a table")
    add("--strangers", type=Path, metavar="FOLDER", help="photos of things that must stay unknown")
    add(
        "--keep-label",
        dest="keep_labels",
        action="append",
        default=[],
        metavar="LABEL",
        help="learn a folder named none, background, other or unknown as a label; otherwise it holds strangers",
    )
    add(
        "--false-match-rate",
        type=share,
        default=0.05,
        metavar="RATE",
        help="the share of strangers that may get a label, as 0.01 or 1%% (default: 5%%)",
    )
    add("--closed-set", action="store_true", help="all that can appear is in the gallery: refuse only unrelated things")
    add(
        "--keypoints",
        default="auto",
        metavar="auto|always|never",
        help="find flat things in clutter, at three times the time a frame (default: where trials show a gain)",
    )
    add(
        "--runtime",
        choices=("onnx", "tflite", "both"),
        default="onnx",
        help="write the graphs for onnxruntime, for LiteRT, or for both (default: %(default)s)",
    )
    add("--seed", type=int, default=0, help="the same gallery and seed give the same model (default: %(default)s)")
    add(
        "--drop-enrolled",
        action="store_true",
        help="replace the model even if it has enrolled photos that GALLERY lacks",
    )
    method = parser.add_argument_group("other methods from the papers; the first choice is the default").add_argument
    method("--clusters", choices=("falcn", "cmeans"), default="falcn", help="what partitions the index")
    method("--head", choices=("rbf", "falcn"), default="rbf", help="what names labels: RBF units, or fuzzy rules")
    method("--kernel", choices=("gaussian", "polyharmonic", "multiquadric"), default="gaussian", help="the RBF units")
    method("--cuckoo", action="store_true", help="tune the RBF network's width and penalty by cuckoo search")
    add_json_argument(parser, "the report")


def share(text: str) -> float:
    """The number that `0.05` or `5%` stands for."""
    return float(text.removesuffix("%")) / 100 if text.endswith("%") else float(text)


def run(args: argparse.Namespace) -> None:
    from trainer.progress import ProgressBars
    from trainer.training import Settings, train
    from trainer.training.retraining import labels_of
    from trainer.training.summary import training_summary

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no draft of the model is left behind
    settings = Settings(**{option.name: getattr(args, option.name) for option in fields(Settings)})
    earlier = labels_of(args.output)
    with ProgressBars() as progress:
        report = train(args.gallery, args.output, settings, progress)
    if dropped := sorted({*earlier} - {*labels_of(args.output)}):
        note = f"Dropped the labels of which the gallery has no photos: {', '.join(dropped)}."
        print(printable(note), file=sys.stderr)
    if args.json:
        print_json(report)
        return
    print(training_summary(report))
    print(f"Wrote {as_text(args.output)} ({args.output.stat().st_size / 1e6:.1f} MB).")
