"""Made-up networks and weights."""

import numpy as np
import onnx
from onnx import numpy_helper

KERNEL = np.random.default_rng(0).normal(0, 0.3, (40, 3, 4, 4)).astype(np.float32)


def made_up_weights(traced):
    """For each of a card's graph's inputs but the picture."""
    rng, weights = np.random.default_rng(0), {}
    for value in traced.graph.input[1:]:
        shape = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        if len(shape) > 1:
            weights[value.name] = rng.standard_normal(shape, np.float32) * np.float32(np.prod(shape[1:]) ** -0.5)
        else:
            weights[value.name] = rng.uniform(0.5, 1, shape).astype(np.float32)
    return weights


def small_network(image="float[N,3,H,W]", before="Identity(x)", after="Identity(maps)", opset=17, **metadata):
    """One convolution by `KERNEL`, with a step of ONNX text before it and one after."""
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : {opset}]>
        small ({image} x) => (float[] features) {{
            laid = {before}
            picture = Cast <to = 1> (laid)
            sums = Conv <strides = [4, 4]> (picture, kernel)
            maps = Relu (sums)
            features = {after}
        }}""")
    model.graph.initializer.append(numpy_helper.from_array(KERNEL, "kernel"))
    onnx.helper.set_model_props(model, metadata)
    return model
