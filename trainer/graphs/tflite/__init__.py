"""From ONNX to TFLite, for the operators that our graphs use. It needs LiteRT, and no TensorFlow."""
