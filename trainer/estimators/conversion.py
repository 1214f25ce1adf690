"""The public estimators, registered with skl2onnx."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType

from trainer.estimators.falcn import FALCN
from trainer.estimators.rbf import RBFNetwork
from trainer.estimators.rules import FALCNClassifier
from trainer.graph_builder import GraphBuilder

__all__ = ["FALCN", "FALCNClassifier", "RBFNetwork"]

_LEAST_OPSET = 13


def _parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    """Declare the two outputs: the best cluster or label, and the membership of each or the evidence for each."""
    operator = scope.declare_local_operator(f"Falcn{type(model).__name__}", model)
    # In a pipeline FALCN hands on its memberships, as its `transform` does, and not its clusters' numbers.
    after_falcn = len(inputs) == 2 and isinstance(inputs[0].type, Int64TensorType)
    operator.inputs = inputs[1:] if after_falcn else inputs
    if isinstance(model, FALCN):
        memberships = FloatTensorType([None, len(model.cluster_centers_)])
        outputs = {"cluster": Int64TensorType([None]), "memberships": memberships}
    else:
        label = StringTensorType if model.classes_.dtype.kind in "UO" else Int64TensorType
        outputs = {"label": label([None]), "evidence": FloatTensorType([None, None])}
    for name, kind in outputs.items():
        operator.outputs.append(scope.declare_local_variable(name, kind))
    return operator.outputs


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model, [given] = operator.raw_operator, operator.inputs
    best, degrees = (variable.full_name for variable in operator.outputs)
    graph = GraphBuilder(prefix=f"{scope.get_unique_operator_name('falcn')}/")
    rows = given.full_name
    if not isinstance(given.type, FloatTensorType):  # scikit-learn's users mostly have double precision
        rows = graph("Cast", rows, to=TensorProto.FLOAT)
    if isinstance(model, FALCN):
        exponents = model.write_exponents(graph, rows)
        graph("ArgMax", exponents, axis=1, keepdims=0, output=best)
        graph("Exp", exponents, output=degrees)
    else:
        evidence = graph("Identity", model.write_onnx(graph, rows), output=degrees)
        classes = model.classes_
        classes = classes.astype(np.int64) if classes.dtype.kind == "f" else classes  # they are whole numbers
        graph("Gather", classes, graph("ArgMax", evidence, axis=1, keepdims=0), output=best)
    for tensor in graph.model.graph.initializer:
        container.add_initializer(
            tensor.name, tensor.data_type, list(tensor.dims), numpy_helper.to_array(tensor).ravel()
        )
    for node in graph.model.graph.node:
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        container.add_node(node.op_type, [*node.input], [*node.output], "", _LEAST_OPSET, node.name, **attributes)


for _estimator in (FALCN, FALCNClassifier, RBFNetwork):
    update_registered_converter(_estimator, f"Falcn{_estimator.__name__}", lambda _: None, _convert, parser=_parse)
