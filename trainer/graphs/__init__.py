"""ONNX and TFLite graphs: encoders, the parts of a model file, and their quantization."""
