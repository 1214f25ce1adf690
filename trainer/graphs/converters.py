"""skl2onnx converters for our estimators. Importing this module registers them."""

from typing import Any

import numpy as np
from onnx import helper
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType

from trainer.graphs.head import CENTERS, LINKS, WEIGHTS
from trainer.learning.arrays import Array
from trainer.learning.falcn import FALCN
from trainer.learning.projection import InvariantProjection
from trainer.learning.rbf import RBFNetwork


class _Writer:
    """Adds nodes and constants to a graph that is being converted. Each call returns the name of its result."""

    def __init__(self, scope: Any, container: Any) -> None:
        self._scope, self._container = scope, container

    def constant(self, name: str, values: Array | float | list[int]) -> str:
        array = np.asarray(values)
        array = array.astype({"f": np.float32, "U": object, "O": object}.get(array.dtype.kind, np.int64))
        unique: str = self._scope.get_unique_variable_name(name)
        self._container.add_initializer(
            unique, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape, array.ravel()
        )
        return unique

    def __call__(self, operation: str, *inputs: str, output: str | None = None, **attributes: object) -> str:
        result: str = output or self._scope.get_unique_variable_name(operation.lower())
        name = self._scope.get_unique_operator_name(operation)
        self._container.add_node(operation, list(inputs), [result], name=name, op_version=13, **attributes)
        return result

    def exponents(self, rows: str, centers: str, offsets: str, gamma: float) -> str:
        """`-gamma * |row - centre|^2` for each pair, where `offsets` holds each `-gamma * |centre|^2`."""
        own = self("Mul", self("ReduceSumSquare", rows, axes=[1]), self.constant("gamma", -gamma))
        return self("Add", self("Gemm", rows, centers, offsets, alpha=2.0 * gamma, transB=1), own)


def _convert_projection(scope: Any, operator: Any, container: Any) -> None:
    projection, write = operator.raw_operator, _Writer(scope, container)
    centered = write("Sub", operator.inputs[0].full_name, write.constant("mean", projection.mean_))
    projected = write("Gemm", centered, write.constant("components", projection.components_), transB=1)
    length = write("Max", write("ReduceL2", projected, axes=[1]), write.constant("tiny", 1e-12))
    write("Div", projected, length, output=operator.outputs[0].full_name)


def _convert_falcn(scope: Any, operator: Any, container: Any) -> None:
    falcn, write = operator.raw_operator, _Writer(scope, container)
    centers = write.constant("centers", falcn.cluster_centers_)
    offsets = write.constant("offsets", -falcn.gamma_ * (falcn.cluster_centers_**2).sum(axis=1))
    exponents = write.exponents(operator.inputs[0].full_name, centers, offsets, falcn.gamma_)
    write("ArgMax", exponents, axis=1, keepdims=0, output=operator.outputs[0].full_name)
    write("Exp", exponents, output=operator.outputs[1].full_name)


def _convert_rbf(scope: Any, operator: Any, container: Any) -> None:
    """With a second input, a list of label numbers, the graph scores only those and evaluates only their units."""
    network, write = operator.raw_operator, _Writer(scope, container)
    rows, *shortlist = (variable.full_name for variable in operator.inputs)

    def per_label(name: str, values: Array) -> str:
        return write("Gather", write.constant(name, values), *shortlist) if shortlist else write.constant(name, values)

    units = write("Reshape", per_label(LINKS, network.links_), write.constant("flat", [-1]))
    every_center = write.constant(CENTERS, network.centers_)
    lengths = write("ReduceSumSquare", every_center, axes=[1], keepdims=0)  # folded as the graph loads
    centers = write("Gather", every_center, units)
    offsets = write("Gather", write("Mul", lengths, write.constant("gamma", -network.gamma)), units)
    hidden = write("Exp", write.exponents(rows, centers, offsets, network.gamma))
    by_label = write("Reshape", hidden, write.constant("by_label", [0, -1, network.links_.shape[1]]))
    weighted = write("Mul", by_label, per_label(WEIGHTS, network.weights_))
    evidence = write("ReduceSum", weighted, write.constant("links_axis", [2]), keepdims=0)
    best = write("ArgMax", evidence, axis=1, keepdims=0)
    write("Gather", per_label("classes", network.classes_), best, output=operator.outputs[0].full_name)
    write("Identity", evidence, output=operator.outputs[1].full_name)


def _register(estimator: type, converter: Any, outputs: Any) -> None:
    """`outputs` gives the name and type of each output of a fitted estimator."""

    def parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
        operator = scope.declare_local_operator(f"Falcn{estimator.__name__}", model)
        operator.inputs = inputs
        for name, kind in outputs(model):
            operator.outputs.append(scope.declare_local_variable(name, kind))
        return operator.outputs

    update_registered_converter(estimator, f"Falcn{estimator.__name__}", lambda _: None, converter, parser=parse)


_register(
    InvariantProjection,
    _convert_projection,
    lambda model: [("embedding", FloatTensorType([None, len(model.components_)]))],
)
_register(
    FALCN,
    _convert_falcn,
    lambda model: [
        ("cluster", Int64TensorType([None])),
        ("memberships", FloatTensorType([None, len(model.cluster_centers_)])),
    ],
)
_register(
    RBFNetwork,
    _convert_rbf,
    lambda model: [
        ("label", (StringTensorType if model.classes_.dtype.kind in "UO" else Int64TensorType)([None])),
        ("evidence", FloatTensorType([None, None])),
    ],
)
