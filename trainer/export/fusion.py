"""Joining a model's encoders to the graph that decides."""

import msgspec
import numpy as np
import onnx
from onnx import ValueInfoProto, helper

from edge_agent.encoders import Encoder, FeatureExtractor
from edge_agent.modelfile.archive import ModelFile
from edge_agent.runtime.base import TFLITE_SUFFIX
from trainer.export.decision import decision_graph
from trainer.graph_builder import GraphBuilder, opset_of
from trainer.graphs.formats import as_onnx, as_tflite
from trainer.graphs.graph_optimization import undo_optimizations


class Input(msgspec.Struct, frozen=True):
    """A cleaned BGR picture, or the features of an encoder that is not a graph."""

    name: str
    type: str
    shape: tuple[int, ...]


class Subgraphs:
    """What goes into the fused graph. `inputs`, `networks` and `features` have an entry for each encoder."""

    def __init__(self, model: ModelFile) -> None:
        entries = model.manifest.all_encoders
        self.networks = [entry.part for entry in entries]
        wanted = [name for part in filter(None, self.networks) for name in (part, part + TFLITE_SUFFIX)]
        self.parts = {name: model.read(name) for name in wanted if name in model.manifest.parts}
        one_size = len({entry.size for entry in entries if entry.part}) == 1
        names = [entry.name for entry in entries]
        self.inputs, self.features = [], []
        for number, entry in enumerate(entries):
            graph = self.parts.get(entry.part) or self.parts[entry.part + TFLITE_SUFFIX] if entry.part else None
            width = len(FeatureExtractor([Encoder(entry.name, entry.size, graph)])(np.zeros((32, 32, 3), np.uint8)))
            code = entry.name if names.count(entry.name) == 1 else f"{entry.name}_{entry.size}"
            features = Input(f"features_{number if graph else code}", "float32", (1, width))
            picture = Input("picture" if one_size else f"picture_{entry.size}", "uint8", (1, entry.size, entry.size, 3))
            self.inputs.append(picture if graph else features)
            self.features.append(features)
        self.decision = decision_graph(model, list(map(_declare, self.features)))


def fused_onnx(subgraphs: Subgraphs) -> bytes:
    """Join the encoders and the decision into one ONNX graph, and give its bytes."""
    networks = {
        part: undo_optimizations(onnx.load_from_string(as_onnx(subgraphs.parts, part)))
        for part in subgraphs.networks
        if part
    }
    graph = GraphBuilder(opset=max(map(opset_of, [subgraphs.decision, *networks.values()])))
    for part, picture, features in zip(subgraphs.networks, subgraphs.inputs, subgraphs.features, strict=True):
        if part:
            graph.include(networks[part], part, [picture.name], [features.name])
    outputs = list(subgraphs.decision.graph.output)
    graph.include(
        subgraphs.decision, "decide", [each.name for each in subgraphs.features], [each.name for each in outputs]
    )
    model = graph.finish(list(map(_declare, dict.fromkeys(subgraphs.inputs))), outputs)
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString(deterministic=True))


def fused_tflite(subgraphs: Subgraphs) -> bytes:
    """Joined as TFLite, because a model may hold its encoders in no other format."""
    from trainer.graphs.tflite.lowering import to_tflite  # here, because LiteRT may be missing
    from trainer.graphs.tflite.writing import Writer

    writer = Writer()
    inputs = {given.name: writer.tensor(given.shape, given.type) for given in dict.fromkeys(subgraphs.inputs)}
    tensors = dict(inputs)
    for part, picture, features in zip(subgraphs.networks, subgraphs.inputs, subgraphs.features, strict=True):
        if part:
            network = as_tflite(subgraphs.parts, part)
            [tensors[features.name]] = writer.include(network, {"picture": inputs[picture.name]}).values()
    return writer.finish(inputs, writer.include(to_tflite(subgraphs.decision.SerializeToString()), tensors))


def _declare(given: Input) -> ValueInfoProto:
    return helper.make_tensor_value_info(given.name, helper.np_dtype_to_tensor_dtype(np.dtype(given.type)), given.shape)
