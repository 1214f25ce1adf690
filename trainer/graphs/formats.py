"""The formats in which a model file holds its graphs.

Only encoders are ever left out as ONNX. The other graphs are small, and teaching and exporting start from them.
"""

import re
from collections.abc import Mapping
from importlib.util import find_spec

from edge_agent.errors import FalcnError
from edge_agent.runtime.base import ONNX, TFLITE, TFLITE_SUFFIX

BOTH = "both"
_GRAPH = re.compile(r"(encoder|projection|routing|head|whitening|backbone|locator)(-\d+|-second)?")


def check_format(wanted: str) -> None:
    """Raise `FalcnError` unless `wanted` is `onnx`, `tflite` or `both`, and can be written here."""
    if wanted not in (ONNX, TFLITE, BOTH):
        raise FalcnError(f"the runtime must be {ONNX}, {TFLITE} or {BOTH}, not '{wanted}'")
    if wanted != ONNX and find_spec("ai_edge_litert") is None:
        raise FalcnError("writing TFLite needs LiteRT: pip install ai-edge-litert")


def in_formats(parts: Mapping[str, bytes], wanted: str) -> dict[str, bytes]:
    """Give a model's parts for `onnx`, `tflite` or `both`. A graph that has its TFLite form is not converted again."""
    check_format(wanted)
    result = dict(parts)
    for name in dict.fromkeys(filter(_GRAPH.fullmatch, (name.removesuffix(TFLITE_SUFFIX) for name in parts))):
        if wanted != TFLITE:
            as_onnx(parts, name)
        if wanted == ONNX:
            result.pop(name + TFLITE_SUFFIX, None)
        else:
            result[name + TFLITE_SUFFIX] = as_tflite(parts, name)
        if wanted == TFLITE and name.startswith("encoder"):
            result.pop(name, None)
    return result


def as_onnx(parts: Mapping[str, bytes], name: str) -> bytes:
    """Give the graph `name` as ONNX, or raise `FalcnError` if the parts hold it as TFLite alone."""
    if name not in parts:
        raise FalcnError("the model holds its encoder as TFLite alone: for ONNX, train it again with `--runtime both`")
    return parts[name]


def as_tflite(parts: Mapping[str, bytes], name: str) -> bytes:
    """Give the graph `name` as TFLite, converting it unless the parts hold that already."""
    check_format(TFLITE)
    from trainer.graphs.tflite.lowering import to_tflite  # here, because LiteRT may be missing

    return parts.get(name + TFLITE_SUFFIX) or to_tflite(parts[name])
