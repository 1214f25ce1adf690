"""The RBF network's arrays as they stand in its graph, so that a label can be added without converting it again."""

import msgspec
import numpy as np
import onnx
from onnx import numpy_helper

from edge_agent.errors import FalcnError
from trainer.graphs.quantizing import quantize
from trainer.learning.arrays import Array
from trainer.learning.growing import Head
from trainer.learning.units import Kernel

CENTERS, LINKS, WEIGHTS = "centers", "links", "output_weights"
_NOTES = "falcn.head"


class _Notes(msgspec.Struct):
    """What teaching needs, and running does not."""

    gamma: float
    alpha: float
    owners: list[int]
    kernel: str = "gaussian"
    degree: int = 1


def read_head(graph: bytes) -> Head:
    model = dequantize(graph)
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    if not (text := {entry.key: entry.value for entry in model.metadata_props}.get(_NOTES)):
        raise FalcnError(
            "a model trained with --head falcn cannot gain or lose labels: change the gallery and train again"
        )
    notes = msgspec.json.decode(text, type=_Notes)
    kernel = Kernel(notes.kernel, notes.gamma, notes.degree)
    return Head(arrays[CENTERS], np.array(notes.owners), arrays[LINKS], arrays[WEIGHTS], kernel, notes.alpha)


def write_head(model: onnx.ModelProto, head: Head) -> bytes:
    """A head's float graph with these arrays in it, quantized."""
    arrays = {CENTERS: head.centers.astype("f4"), LINKS: head.links.astype("i8"), WEIGHTS: head.weights.astype("f4")}
    for tensor in model.graph.initializer:
        if tensor.name in arrays:
            tensor.CopyFrom(numpy_helper.from_array(arrays[tensor.name], tensor.name))
    del model.graph.value_info[:]  # the shapes change with the labels
    notes = _Notes(head.kernel.gamma, head.alpha, head.owners.tolist(), head.kernel.name, head.kernel.degree)
    onnx.helper.set_model_props(model, {_NOTES: msgspec.json.encode(notes).decode()})
    # The output weights are large and cancel each other, so they do not stand rounding.
    return quantize(model, exact={WEIGHTS})


def dequantize(data: bytes) -> onnx.ModelProto:
    """The float model behind the bytes of `quantize`. Quantizing it again loses nothing more."""
    model = onnx.load_from_string(data)
    graph = model.graph
    arrays: dict[str, Array] = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    names = [name.removesuffix(".int8") for name in arrays if name.endswith(".int8")]
    for name in names:
        arrays[name] = arrays.pop(f"{name}.int8") * arrays.pop(f"{name}.scale")
    del graph.node[: 2 * len(names)], graph.initializer[:]
    graph.initializer.extend(numpy_helper.from_array(values, name) for name, values in arrays.items())
    return model
