"""Reading a model's RBF network. Those of release 0.1.0 hold its arrays nowhere but in its graph."""

import msgspec
import numpy as np
from onnx import numpy_helper

from edge_agent.modelfile.archive import ModelFile
from trainer.estimators.kernels import Kernel
from trainer.estimators.rbf_head import RBFHead
from trainer.graphs.parts import RBF_PART, read_part


class _Notes(msgspec.Struct):
    gamma: float
    alpha: float
    owners: list[int]
    kernel: str = "gaussian"
    degree: int = 1


def read_head(file: ModelFile) -> RBFHead | None:
    """The arrays of a model's RBF network, or None if it has no labels or another kind of head."""
    if RBF_PART in file.manifest.parts:
        return RBFHead.from_bytes(file.read(RBF_PART))
    if "head" not in file.manifest.parts:
        return None
    model = read_part(file, "head")
    if not (text := {entry.key: entry.value for entry in model.metadata_props}.get("falcn.head")):
        return None
    notes = msgspec.json.decode(text, type=_Notes)
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    centers = arrays["centers"] if "centers" in arrays else arrays["centers.int8"] * arrays["centers.scale"]
    kernel = Kernel(notes.kernel, notes.gamma, notes.degree)
    return RBFHead(centers, np.array(notes.owners), arrays["links"], arrays["output_weights"], kernel, notes.alpha)
