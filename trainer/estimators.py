"""The public scikit-learn estimators. Importing them from here also lets skl2onnx convert them.

>>> model = make_pipeline(StandardScaler(), RBFNetwork(kernel="multiquadric")).fit(X, y)
>>> graph = skl2onnx.to_onnx(model, X[:1], target_opset=17)
"""

import trainer.graphs.converters  # noqa: F401 - registers them
from trainer.learning.falcn import FALCN
from trainer.learning.rbf import RBFNetwork
from trainer.learning.rules import FALCNClassifier

__all__ = ["FALCN", "FALCNClassifier", "RBFNetwork"]
