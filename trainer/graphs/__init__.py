"""ONNX graphs: pretrained networks with their weights, our estimators, and int8 storage."""
