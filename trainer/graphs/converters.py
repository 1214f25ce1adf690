"""skl2onnx converters for our estimators. Importing this module registers them."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType

from trainer.graphs.head import CENTERS, LINKS, WEIGHTS
from trainer.learning.arrays import Array
from trainer.learning.falcn import FALCN
from trainer.learning.projection import InvariantProjection
from trainer.learning.rbf import RBFNetwork
from trainer.learning.rules import LEAST_MEMBERSHIP, NO, TERM_CENTERS, FALCNClassifier
from trainer.learning.units import TINY, WINDOW, Kernel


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

    def single(self, rows: Any) -> str:
        """A variable in the constants' precision. scikit-learn's users mostly have double."""
        name: str = rows.full_name
        return name if isinstance(rows.type, FloatTensorType) else self("Cast", name, to=TensorProto.FLOAT)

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
    exponents = write.exponents(write.single(operator.inputs[0]), centers, offsets, falcn.gamma_)
    write("ArgMax", exponents, axis=1, keepdims=0, output=operator.outputs[0].full_name)
    write("Exp", exponents, output=operator.outputs[1].full_name)


class _HeadWriter(_Writer):
    """With a second input, a list of label numbers, a head's graph scores only those and evaluates only their units."""

    def __init__(self, scope: Any, operator: Any, container: Any) -> None:
        super().__init__(scope, container)
        self._head, self._outputs = operator.raw_operator, [variable.full_name for variable in operator.outputs]
        rows, *shortlist = operator.inputs
        self.rows, self._shortlist = self.single(rows), [variable.full_name for variable in shortlist]

    def per_label(self, name: str, values: Array) -> str:
        every = self.constant(name, values)
        return self("Gather", every, *self._shortlist) if self._shortlist else every

    def linked(self) -> str:
        """The numbers of the labels' units or rules, in one list."""
        return self("Reshape", self.per_label(LINKS, self._head.links_), self.constant("flat", [-1]))

    def by_label(self, values: str) -> str:
        """From rows x that list to rows x labels x links."""
        return self("Reshape", values, self.constant("by_label", [0, -1, self._head.links_.shape[1]]))

    def answer(self, evidence: str) -> None:
        best = self("ArgMax", evidence, axis=1, keepdims=0)
        classes = self._head.classes_
        classes = classes.astype(np.int64) if classes.dtype.kind == "f" else classes  # they are whole numbers
        self("Gather", self.per_label("classes", classes), best, output=self._outputs[0])
        self("Identity", evidence, output=self._outputs[1])


def _convert_rbf(scope: Any, operator: Any, container: Any) -> None:
    network, write = operator.raw_operator, _HeadWriter(scope, operator, container)
    units = write.linked()
    every_center = write.constant(CENTERS, network.centers_)
    lengths = write("ReduceSumSquare", every_center, axes=[1], keepdims=0)  # folded as the graph loads
    centers = write("Gather", every_center, units)
    offsets = write("Gather", write("Mul", lengths, write.constant("gamma", -network.gamma)), units)
    hidden = _respond(write, network.kernel_, write.exponents(write.rows, centers, offsets, network.gamma))
    weighted = write("Mul", hidden, write.per_label(WEIGHTS, network.weights_))
    write.answer(write("ReduceSum", weighted, write.constant("links_axis", [2]), keepdims=0))


def _respond(write: _HeadWriter, kernel: Kernel, exponents: str) -> str:
    """`Kernel.respond`, from each `-r^2`."""
    if not kernel.grows:
        return write.by_label(write("Exp", exponents))
    exponents, one = write("Min", write.by_label(exponents), write.constant("tiny", -TINY)), write.constant("one", 1.0)
    r2 = write("Mul", exponents, write.constant("minus", -1.0))
    if kernel.name == "multiquadric":
        shape = write("Sqrt", write("Add", r2, one))
    else:
        shape = write("Sqrt", r2) if kernel.degree % 2 else write("Mul", write("Log", r2), write.constant("half", 0.5))
        for _ in range(kernel.degree // 2):
            shape = write("Mul", shape, r2)
        shape = write("Add", shape, one)
    nearest = write("ReduceMax", exponents, axes=[2])
    return write("Mul", shape, write("Exp", write("Mul", nearest, write.constant("window", WINDOW))))


def _convert_rules(scope: Any, operator: Any, container: Any) -> None:
    falcn, write = operator.raw_operator, _HeadWriter(scope, operator, container)
    rules, last_axis = write.linked(), write.constant("last_axis", [2])
    lows, highs = (write("Gather", write.constant("corners", side), rules) for side in (falcn.lows_, falcn.highs_))
    rows = write("Reshape", write.rows, write.constant("each_row", [-1, 1, falcn.n_features_in_]))
    outside = write("Max", write("Sub", lows, rows), write("Sub", rows, highs))
    one = write.constant("one", 1.0)
    ramps = write("Sub", one, write("Mul", outside, write("Gather", write.constant("slopes", falcn.slopes_), rules)))
    trapezoids = write("Max", write("Min", ramps, one), write.constant("least", LEAST_MEMBERSHIP))
    firing = write.by_label(write("Exp", write("ReduceSum", write("Log", trapezoids), last_axis, keepdims=0)))
    area = moment = write.constant("nothing", 0.0)
    for term, center in enumerate(TERM_CENTERS):
        linked = write("Mul", firing, write.per_label("term", (falcn.terms_ == term).astype(np.float32)))
        strength = write("ReduceMax", linked, axes=[2], keepdims=0)
        if term == NO:
            strength = write("Max", strength, write.constant("otherwise", falcn.otherwise_))
        area = write("Add", area, strength)
        moment = write("Add", moment, write("Mul", strength, write.constant("center", float(center))))
    write.answer(write("Div", moment, area))


def _register(estimator: type, converter: Any, outputs: Any) -> None:
    """`outputs` gives the name and type of each output of a fitted estimator."""

    def parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
        operator = scope.declare_local_operator(f"Falcn{estimator.__name__}", model)
        # In a pipeline FALCN hands on its memberships, as its `transform` does, and not its clusters' numbers.
        after_falcn = len(inputs) == 2 and isinstance(inputs[0].type, Int64TensorType)
        operator.inputs = inputs[1:] if after_falcn else inputs
        for name, kind in outputs(model):
            operator.outputs.append(scope.declare_local_variable(name, kind))
        return operator.outputs

    update_registered_converter(estimator, f"Falcn{estimator.__name__}", lambda _: None, converter, parser=parse)


def _head_outputs(head: Any) -> list[tuple[str, object]]:
    label = StringTensorType if head.classes_.dtype.kind in "UO" else Int64TensorType
    return [("label", label([None])), ("evidence", FloatTensorType([None, None]))]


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
_register(RBFNetwork, _convert_rbf, _head_outputs)
_register(FALCNClassifier, _convert_rules, _head_outputs)
