"""Does an encoder stand int8 feature maps too?

onnxruntime's own quantizer calibrates on gallery photos. Each version of the network then encodes gallery and queries
alike, and names a query by its nearest photo.

    python -m benchmarks.full_integer SET ENCODER...
"""

import argparse
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import onnx

from edge_agent.pictures.cleaning import clean
from edge_agent.runtime import load_graph
from trainer.arrays import normalize
from trainer.gallery.folder import read_gallery
from trainer.graphs.encoders import loading
from trainer.graphs.graph_optimization import optimize
from trainer.graphs.quantization import quantize

CALIBRATION_PHOTOS = 48


def full_integer(network: onnx.ModelProto, pictures: np.ndarray) -> bytes:
    from onnxruntime import quantization  # after edge_agent.runtime, which turns its telemetry off

    feeds = ({"picture": picture} for picture in pictures[:: -(-len(pictures) // CALIBRATION_PHOTOS)])
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(network, source := Path(folder, "float.onnx"))
        quantization.quantize_static(
            source,
            target := Path(folder, "int8.onnx"),
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            op_types_to_quantize=["Conv", "Relu", "Clip", "Add"],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            calibrate_method=quantization.CalibrationMethod.Percentile,
        )
        return target.read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("encoders", nargs="+")
    args = parser.parse_args()
    gallery, queries = (read_gallery(args.set / kind).photos for kind in ("gallery", "queries"))
    labels, known = np.array([photo.label for photo in gallery + queries]), len(gallery)

    rows = ["| Encoder | Arithmetic | Same label as float | Accuracy | ms |", "|---" * 5 + "|"]
    for choice in args.encoders:
        with patch.object(loading, "pack", lambda network, _: network.SerializeToString()):
            _, size, exact = loading.load_encoder(choice)
        network = onnx.load_from_string(exact)
        pictures = np.array([clean(photo.read(), size)[None] for photo in gallery + queries])
        versions = {
            "float": exact,
            "as falcn stores it": quantize(optimize(network)),
            "full integer": full_integer(network, pictures[:known]),
        }
        named = {}
        for version, stored in versions.items():
            graph, start = load_graph(stored), time.thread_time()
            features = normalize(np.concatenate([graph(picture=picture)[0] for picture in pictures]))
            milliseconds = 1000 * (time.thread_time() - start) / len(pictures)
            named[version] = labels[(features[known:] @ features[:known].T).argmax(axis=1)]
            same, right = (np.mean(named[version] == other) for other in (named["float"], labels[known:]))
            rows.append(f"| {choice} | {version} | {same:.1%} | {right:.1%} | {milliseconds:.2f} |")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
