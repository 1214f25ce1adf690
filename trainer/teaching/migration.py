"""Opening models of release 0.1.0 for enrolling. They hold the RBF network's arrays nowhere but in its graph."""

import msgspec
import numpy as np
import onnx
from onnx import numpy_helper

from trainer.estimators.kernels import Kernel
from trainer.estimators.rbf_head import RBFHead


class _Notes(msgspec.Struct):
    gamma: float
    alpha: float
    owners: list[int]
    kernel: str = "gaussian"
    degree: int = 1


def recover_head(graph: bytes) -> RBFHead | None:
    """The arrays in such a model's `head` part, or None if that is no RBF network."""
    model = onnx.load_from_string(graph)
    if not (text := {entry.key: entry.value for entry in model.metadata_props}.get("falcn.head")):
        return None
    notes = msgspec.json.decode(text, type=_Notes)
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    centers = arrays["centers"] if "centers" in arrays else arrays["centers.int8"] * arrays["centers.scale"]
    kernel = Kernel(notes.kernel, notes.gamma, notes.degree)
    return RBFHead(centers, np.array(notes.owners), arrays["links"], arrays["output_weights"], kernel, notes.alpha)
