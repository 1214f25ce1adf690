"""Which runtime runs a model, and so which of its parts are read.

A graph's part has its plain name for ONNX, and that name with `.tflite` for TFLite.
"""

import os
from collections.abc import Collection
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from edge_agent.errors import ModelError
from edge_agent.modelfile.archive import ModelFile

ONNX, TFLITE = "onnx", "tflite"
SUFFIX = ".tflite"
VARIABLE = "FALCN_RUNTIME"


class NoRuntimeError(ModelError):
    """The model may be sound, but nothing here can run it."""


class Runtime(NamedTuple):
    """A library that runs graphs of one format, by the name that pip knows."""

    name: str
    format: str
    module: str

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    def load(self) -> Any:
        try:
            return import_module(self.module)
        except (ImportError, OSError) as error:
            raise NoRuntimeError(f"{self.name} is installed but does not load ({error}): install it again") from error


ONNXRUNTIME = Runtime("onnxruntime", ONNX, "onnxruntime")
RUNTIMES = (
    ONNXRUNTIME,
    Runtime("ai-edge-litert", TFLITE, "ai_edge_litert.interpreter"),
    Runtime("tflite-runtime", TFLITE, "tflite_runtime.interpreter"),
)
"""In the order of preference."""


def installed() -> list[Runtime]:
    return [runtime for runtime in RUNTIMES if find_spec(runtime.package)]


def formats_of(parts: Collection[str]) -> list[str]:
    """The formats in which a model has all of its graphs."""
    siblings = [name.removesuffix(SUFFIX) for name in parts if name.endswith(SUFFIX)]
    return [ONNX] * all(name in parts for name in siblings) + [TFLITE] * bool(siblings)


def choose(formats: Collection[str]) -> Runtime:
    """The runtime for a model of these formats: the one that the environment names, or else the first that fits."""
    usable = installed()
    if wanted := os.environ.get(VARIABLE):
        if wanted not in (names := [runtime.name for runtime in usable]):
            raise NoRuntimeError(
                f"{VARIABLE} is '{wanted}', but the installed runtimes are: {', '.join(names) or 'none'}"
            )
        usable = [usable[names.index(wanted)]]
    for runtime in usable:
        if runtime.format in formats:
            return runtime
    needed = " or ".join(runtime.name for runtime in RUNTIMES if runtime.format in formats)
    if not usable:
        raise NoRuntimeError(f"no runtime is installed: install {needed}")
    remedy = f"unset {VARIABLE}" if wanted else "install that"
    other = "convert the model with `falcn convert`" if ONNX in formats else "train with `--runtime both`"
    raise NoRuntimeError(f"it needs {needed}, not {usable[0].name}: {remedy}, or {other}")


def graph_bytes(model: ModelFile, name: str) -> bytes:
    """A model's graph, in the format that this machine runs."""
    runtime = choose(formats_of(model.manifest.parts))
    return model.read(name + SUFFIX if runtime.format == TFLITE else name)


def is_tflite(graph: bytes) -> bool:
    return graph[4:8] == b"TFL3"
