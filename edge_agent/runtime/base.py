"""The interface that every inference runtime implements."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar, Protocol

from numpy.typing import NDArray

from edge_agent.errors import ModelError

ONNX, TFLITE = "onnx", "tflite"
TFLITE_SUFFIX = ".tflite"
"""A graph's part in a model file has its plain name for ONNX, and that name with this for TFLite."""


class NoRuntimeError(ModelError):
    """The model may be sound, but nothing here can run it."""


class Session(Protocol):
    """A loaded graph, which any number of threads may run. It takes inputs by name, and lists its outputs in order."""

    @property
    def accelerator(self) -> str:
        """What it runs on: `cpu`, `cuda` or `tensorrt`."""

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]: ...


@dataclass(frozen=True)
class Runtime(ABC):
    """A library that runs graphs of one `format`. `name` is what pip calls it, and `module` what is imported."""

    format: ClassVar[str]
    name: str
    module: str

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    @abstractmethod
    def load(self, graph: bytes, threads: int = 1) -> Session:
        """Load a graph on the processor, to use `threads` cores for each run. A broken one raises `ModelError`."""

    def library(self) -> Any:
        """Import the library, which nothing does before a graph needs it."""
        try:
            return import_module(self.module)
        except (ImportError, OSError) as error:
            raise NoRuntimeError(f"{self.name} is installed but does not load ({error}): install it again") from error
