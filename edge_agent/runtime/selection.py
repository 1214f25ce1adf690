"""Which runtime runs a model, and so which of its parts are read."""

import os
from collections.abc import Collection
from importlib.util import find_spec

from edge_agent.runtime.base import ONNX, TFLITE, TFLITE_SUFFIX, NoRuntimeError, Runtime
from edge_agent.runtime.litert import LiteRuntime
from edge_agent.runtime.onnx import ONNXRUNTIME

RUNTIME_VARIABLE = "FALCN_RUNTIME"
RUNTIMES = (
    ONNXRUNTIME,
    LiteRuntime("ai-edge-litert", "ai_edge_litert.interpreter"),
    LiteRuntime("tflite-runtime", "tflite_runtime.interpreter"),
)
"""In the order of preference."""


def installed() -> list[Runtime]:
    """List the installed runtimes in the order of preference, without importing them."""
    return [runtime for runtime in RUNTIMES if find_spec(runtime.package)]


def formats_of(parts: Collection[str]) -> list[str]:
    """Give the formats in which a model has all of its graphs, from the names of its parts."""
    siblings = [name.removesuffix(TFLITE_SUFFIX) for name in parts if name.endswith(TFLITE_SUFFIX)]
    return [ONNX] * all(name in parts for name in siblings) + [TFLITE] * bool(siblings)


def choose_runtime(formats: Collection[str]) -> Runtime:
    """Choose the runtime for a model of these formats, or raise `NoRuntimeError`.

    It is the one that `FALCN_RUNTIME` names, or else the first that fits.
    """
    usable = installed()
    if wanted := os.environ.get(RUNTIME_VARIABLE):
        if wanted not in (names := [runtime.name for runtime in usable]):
            raise NoRuntimeError(
                f"{RUNTIME_VARIABLE} is '{wanted}', but the installed runtimes are: {', '.join(names) or 'none'}"
            )
        usable = [usable[names.index(wanted)]]
    for runtime in usable:
        if runtime.format in formats:
            return runtime
    needed = " or ".join(runtime.name for runtime in RUNTIMES if runtime.format in formats)
    if not usable:
        raise NoRuntimeError(f"no runtime is installed: install {needed}")
    remedy = f"unset {RUNTIME_VARIABLE}" if wanted else "install that"
    other = "convert the model with `falcn convert`" if ONNX in formats else "train with `--runtime both`"
    raise NoRuntimeError(f"it needs {needed}, not {usable[0].name}: {remedy}, or {other}")


def graph_part(parts: Collection[str], name: str) -> str:
    """Give the name of the part that holds the graph `name` in the format that this machine runs."""
    return name + TFLITE_SUFFIX if choose_runtime(formats_of(parts)).format == TFLITE else name
