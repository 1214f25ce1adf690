"""Arrays in, arrays out. The three names here are scikit-learn estimators that skl2onnx can convert.

>>> model = make_pipeline(StandardScaler(), RBFNetwork(kernel="multiquadric")).fit(X, y)
>>> graph = skl2onnx.to_onnx(model, X[:1], target_opset=17)
"""

from typing import TYPE_CHECKING

from edge_agent.lazy import lazy_exports

if TYPE_CHECKING:
    from trainer.estimators.conversion import FALCN, FALCNClassifier, RBFNetwork
else:  # enrolling uses this package too, and would double its time by importing scikit-learn
    __getattr__ = lazy_exports(__name__, FALCN="conversion", FALCNClassifier="conversion", RBFNetwork="conversion")

__all__ = ["FALCN", "FALCNClassifier", "RBFNetwork"]
