"""Change which runtimes a model file serves, without training again.

`onnx` is for onnxruntime, and `tflite` for ai-edge-litert and tflite-runtime. There is no way back from `tflite` alone.

examples:
  falcn convert shop.falcn --runtime both
  falcn convert shop.falcn --runtime tflite -o shop-lite.falcn
"""

import argparse
from pathlib import Path

from edge_agent.console import add_json_argument, print_json
from edge_agent.errors import FalcnError
from edge_agent.text import as_text, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.falcn")
    add("--runtime", choices=("onnx", "tflite", "both"), required=True, help="the formats that it will hold")
    add("-o", "--output", type=Path, metavar="NEW.falcn", help="(default: change the file; `tflite` needs one)")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    from trainer.export.conversion import convert

    if args.runtime == "tflite" and not args.output:
        raise FalcnError("the ONNX encoder would be lost for good: name the new file with -o, or use --runtime both")
    output = args.output or args.model
    convert(args.model, args.runtime, output)
    if args.json:
        print_json({"file": as_text(output), "bytes": output.stat().st_size})
        return
    print(printable(f"Wrote {as_text(output)} ({output.stat().st_size / 1e6:.1f} MB)."))
