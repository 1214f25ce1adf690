"""The graphs that a model file holds for the fitted estimators."""

import onnx
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType
from sklearn.pipeline import make_pipeline

import trainer.graphs.converters  # noqa: F401 - registers them
from trainer.graphs.head import write_head
from trainer.graphs.quantizing import OPSET, quantize
from trainer.learning.falcn import FALCN
from trainer.learning.growing import Head
from trainer.learning.projection import InvariantProjection
from trainer.learning.rbf import RBFNetwork
from trainer.learning.rules import FALCNClassifier


def routing_graph(projection: InvariantProjection, clusters: FALCN) -> bytes:
    """From `features` to their `embedding` and its `memberships` of the clusters."""
    inputs = [("features", FloatTensorType([None, projection.n_features_in_]))]
    return quantize(_convert(make_pipeline(projection, clusters), "routing", inputs, ["embedding", "memberships"]))


def projection_graph(projection: InvariantProjection) -> bytes:
    """From `features` to their `embedding`."""
    inputs = [("features", FloatTensorType([None, projection.n_features_in_]))]
    return quantize(_convert(projection, "projection", inputs, ["embedding"]))


def head_graph(network: RBFNetwork | FALCNClassifier) -> bytes:
    """From an `embedding` and a `shortlist` of label numbers to the `evidence` for each."""
    inputs = [("embedding", FloatTensorType([None, network.n_features_in_])), ("shortlist", Int64TensorType([None]))]
    model = _convert(network, "head", inputs, ["evidence"])
    if isinstance(network, FALCNClassifier):
        return quantize(model)
    head = Head(network.centers_, network.owners_, network.links_, network.weights_, network.kernel_, network.alpha)
    return write_head(model, head)


def _convert(estimator: object, name: str, inputs: list[tuple[str, object]], outputs: list[str]) -> onnx.ModelProto:
    model = onnx.shape_inference.infer_shapes(convert_sklearn(estimator, name, inputs, target_opset=OPSET))
    return onnx.utils.Extractor(model).extract_model([name for name, _ in inputs], outputs)
