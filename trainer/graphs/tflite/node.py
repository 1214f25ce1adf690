"""An ONNX node as its lowering sees it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_agent.errors import FalcnError
from trainer.arrays import Array
from trainer.graphs.tflite.values import Constant, Value
from trainer.graphs.tflite.writing import Shape

LEFT_OUT = Constant(np.empty(0))
"""An optional input that the node does not have."""


@dataclass(frozen=True)
class Node:
    """An ONNX node of the operator `kind`, with its inputs' values, its attributes and its outputs' shapes."""

    kind: str
    inputs: list[Value]
    sources: list["Node | None"]
    """The node behind each input that is computed."""
    attributes: dict[str, Any]
    shapes: list[Shape]
    """Of its outputs."""
    dtype: np.dtype[Any]

    @property
    def shape(self) -> Shape:
        return self.shapes[0]

    def setting(self, name: str, position: int = 0, default: Any = None) -> Any:
        """Give the attribute `name` or, as newer opsets pass many of them, the constant input at `position`."""
        if 0 < position < len(self.inputs) and self.inputs[position] is not LEFT_OUT:
            return self.array(position).tolist()
        return self.attributes.get(name, default)

    def array(self, position: int) -> Array:
        """Give the values of the input at `position`, which must be constant."""
        value = self.inputs[position]
        self.require(isinstance(value, Constant), "settings that are computed")
        assert isinstance(value, Constant)
        return value.values

    def axis(self, default: int = 0) -> int:
        """Give the `axis` attribute, counted from the front."""
        return int(self.setting("axis", 0, default) % len(self.inputs[0].shape))

    def require(self, condition: object, otherwise: str) -> None:
        """Raise `FalcnError` unless `condition` holds. `otherwise` names the feature that TFLite lacks."""
        if not condition:
            raise FalcnError(f"the operator {self.kind} with {otherwise} cannot be written as TFLite")
