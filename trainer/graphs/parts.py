"""The graphs that a model file holds for the fitted estimators."""

import onnx
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType
from sklearn.pipeline import make_pipeline

from trainer.graphs.converters import EXACT_WEIGHTS
from trainer.graphs.quantizing import OPSET, quantize
from trainer.learning.falcn import FALCN
from trainer.learning.projection import InvariantProjection
from trainer.learning.rbf import RBFNetwork


def routing_graph(projection: InvariantProjection, clusters: FALCN) -> bytes:
    """From `features` to their `embedding` and its `memberships` of the clusters."""
    inputs = [("features", FloatTensorType([None, projection.n_features_in_]))]
    return quantize(_convert(make_pipeline(projection, clusters), "routing", inputs, ["embedding", "memberships"]))


def head_graph(network: RBFNetwork) -> bytes:
    """From an `embedding` and a `shortlist` of label numbers to the `evidence` for each."""
    inputs = [("embedding", FloatTensorType([None, network.n_features_in_])), ("shortlist", Int64TensorType([None]))]
    return quantize(_convert(network, "head", inputs, ["evidence"]), exact={EXACT_WEIGHTS})


def _convert(estimator: object, name: str, inputs: list[tuple[str, object]], outputs: list[str]) -> onnx.ModelProto:
    model = onnx.shape_inference.infer_shapes(convert_sklearn(estimator, name, inputs, target_opset=OPSET))
    return onnx.utils.Extractor(model).extract_model([name for name, _ in inputs], outputs)
