"""Adapting a third-party ONNX network to what the agent runs: from a BGR `uint8` picture to one feature vector."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from onnx import TensorProto, helper

from edge_agent.errors import FalcnError
from edge_agent.runtime import load_graph
from trainer.graph_builder import IR_VERSION, OPSET, GraphBuilder, tensor_info
from trainer.graphs.encoders.pretrained import encoder_signature, fold

DEFAULT_SIZE = 224
SIZES = range(32, 1025)
_FLOATS = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE)
_LUMA = (0.114, 0.587, 0.299)


@dataclass(frozen=True)
class Levels:
    """A network's input normalization. A float input gets pixels from 0 to 1, less `mean`, over `std`."""

    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)
    channels: str = "RGB"

    @classmethod
    def stated_in(cls, model: onnx.ModelProto) -> "Levels":
        """Read the normalization from a model's metadata, with ImageNet's as the default."""
        stated = {entry.key: entry.value for entry in model.metadata_props}
        mean, std = (_three(key, stated[key]) if key in stated else getattr(cls, key) for key in ("mean", "std"))
        channels = stated.get("channels", cls.channels).strip().upper()
        if min(std) <= 0:
            raise FalcnError(f"its metadata has std '{stated['std']}', which must be above 0")
        if channels not in ("RGB", "BGR"):
            raise FalcnError(f"its metadata has channels '{channels}', which must be RGB or BGR")
        return cls(mean, std, channels)


@dataclass(frozen=True)
class _Input:
    """A network's picture. A side of 0 is free."""

    name: str
    kind: int
    planar: bool
    channels: int
    sides: tuple[int, ...]


def read_network(path: Path) -> onnx.ModelProto:
    """Load an ONNX file, with the weights that it keeps in files beside it."""
    try:
        model = onnx.load(path, "protobuf")
    except OSError:
        raise
    except Exception as error:  # protobuf's errors and onnx's share no base class
        raise FalcnError(f"it is not a complete ONNX model ({error})") from error
    if not model.graph.node:
        raise FalcnError("it is not an ONNX model: it holds no graph")
    return model


def import_network(
    model: onnx.ModelProto, size: int | None, levels: Levels, *, pool: bool = True
) -> tuple[onnx.ModelProto, int]:
    """Wrap a network as a float encoder, and give its graph and input size.

    Each float output is pooled into a unit vector, unless `pool` is off.
    """
    if model.functions:
        model = onnx.inliner.inline_local_functions(model)
    if any(opset.domain in ("", "ai.onnx") and opset.version < OPSET for opset in model.opset_import):
        model = onnx.version_converter.convert_version(model, OPSET)
    model.ir_version = max(IR_VERSION, helper.find_min_ir_version_for(model.opset_import, ignore_unknown=True))
    wanted = _find_input(model.graph)
    size = _choose_size(wanted.sides, size)
    names = _anonymize(model)

    graph, builder = model.graph, GraphBuilder(model)
    own_nodes = [helper.make_node("Identity", [""], [names[wanted.name]]), *graph.node]
    outputs = [value for value in graph.output if value.type.tensor_type.elem_type in _FLOATS]
    if not outputs:
        raise FalcnError("it has no float output to take features from")
    for field in ("node", "input", "output", "value_info"):
        graph.ClearField(field)
    inputs, ends = encoder_signature(size)
    graph.input.extend(inputs)
    own_nodes[0].input[0] = _feed(builder, wanted, size, levels)
    graph.node.extend(own_nodes)

    vectors = [builder("Cast", value.name, to=TensorProto.FLOAT) for value in outputs]
    if pool:
        graph.output.extend(tensor_info(name, None) for name in vectors)
        found = load_graph(model.SerializeToString())(picture=np.zeros((1, size, size, 3), np.uint8))
        graph.ClearField("output")
        pooled = (_pool(builder, name, maps.shape, wanted.planar) for name, maps in zip(vectors, found, strict=True))
        vectors = [_unit_root(builder, vector) for vector in pooled]
    builder("Concat", *vectors, output="features", axis=1)
    graph.output.extend(ends)
    folded = fold(model)
    domains = {"", *(message.domain for message in _walk(folded.graph) if isinstance(message, onnx.NodeProto))}
    opsets = [opset for opset in folded.opset_import if opset.domain in domains]
    return helper.make_model(folded.graph, opset_imports=opsets, ir_version=model.ir_version), size


def _three(key: str, text: str) -> list[float]:
    try:
        numbers = np.broadcast_to(np.array(text.strip("[]() ").replace(",", " ").split(), float), 3)
        return [float(number) for number in np.asarray_chkfinite(numbers)]
    except ValueError:
        raise FalcnError(f"its metadata has {key} '{text}', which must be one number or three") from None


def _find_input(graph: onnx.GraphProto) -> _Input:
    weights = {tensor.name for tensor in graph.initializer}  # old exporters list them as inputs too
    inputs = [value for value in graph.input if value.name not in weights]
    if len(inputs) != 1:
        raise FalcnError(f"it must take one picture, but its inputs are: {', '.join(v.name for v in inputs) or 'none'}")
    name, tensor = inputs[0].name, inputs[0].type.tensor_type
    if tensor.elem_type not in (*_FLOATS, TensorProto.UINT8):
        raise FalcnError(f"its input must be float or uint8, not {TensorProto.DataType.Name(tensor.elem_type).lower()}")
    shape = [max(dim.dim_value, 0) for dim in tensor.shape.dim]
    if len(shape) == 4 and shape[0] > 1:
        raise FalcnError(f"it takes batches of exactly {shape[0]}: export it with a batch of 1, or a free one")
    for channels in (3, 1) if len(shape) == 4 else ():
        if channels in (shape[1], shape[3]):
            planar = shape[1] == channels
            return _Input(name, tensor.elem_type, planar, channels, tuple(shape[2:] if planar else shape[1:3]))
    found = " x ".join(str(side or "?") for side in shape) or "of no stated shape"
    raise FalcnError(f"its input is {found}, not N x C x H x W or N x H x W x C with 1 or 3 channels")


def _choose_size(sides: tuple[int, ...], asked: int | None) -> int:
    if not any(sides):
        return asked or DEFAULT_SIZE
    size = int(np.clip(max(sides), SIZES[0], SIZES[-1]))
    if asked not in (None, size):
        raise FalcnError(f"its size is fixed at {max(sides)} pixels: leave out @{asked}")
    return size


def _walk(message: Any) -> Iterator[Any]:
    """A protobuf message and all those within it."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _walk(part)


def _anonymize(model: onnx.ModelProto) -> dict[str, str]:
    """Number all names and drop all notes, in which exporters record paths and lines of source. Gives the new names."""
    names = {"": ""}

    def rename(name: str) -> str:
        return names.setdefault(name, f"t{len(names)}")

    for message in _walk(model):
        for note in {"doc_string", "metadata_props", "quantization_annotation"} & {*message.DESCRIPTOR.fields_by_name}:
            message.ClearField(note)
        if isinstance(message, onnx.NodeProto):
            message.input[:], message.output[:] = [*map(rename, message.input)], [*map(rename, message.output)]
            message.name = "+".join(message.output)  # the runtime's fusions clash unless nodes have distinct names
        elif isinstance(message, onnx.GraphProto | onnx.ValueInfoProto | TensorProto):
            message.name = rename(message.name)
    return names


def _feed(builder: GraphBuilder, wanted: _Input, size: int, levels: Levels) -> str:
    """From `picture` to what the network takes."""
    image = builder("Cast", builder("Transpose", "picture", perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
    mean, std = 255 * np.array([levels.mean, levels.std], np.float32)[..., None, None]
    if wanted.channels == 1:
        image = builder("Conv", image, np.array(_LUMA, np.float32).reshape(1, 3, 1, 1))
        mean, std = mean.mean(axis=0), std.mean(axis=0)
    elif levels.channels == "RGB":
        image = builder("Gather", image, [2, 1, 0], axis=1)
    if (sides := [side or size for side in wanted.sides]) != [size, size]:
        image = builder("Resize", image, "", "", [1, wanted.channels, *sides], mode="linear")
    if wanted.kind != TensorProto.UINT8:
        image = builder("Div", builder("Sub", image, mean), std)
    if not wanted.planar:
        image = builder("Transpose", image, perm=[0, 2, 3, 1])
    return builder("Cast", image, to=wanted.kind)


def _pool(builder: GraphBuilder, name: str, shape: tuple[int, ...], planar: bool) -> str:
    """An output as one row: a vector as it is, and tokens or a feature map averaged over their places."""
    if len(shape) > 4 or (len(shape) > 1 and shape[0] != 1):
        raise FalcnError(f"an output of {' x '.join(map(str, shape))} is no vector, row of tokens or feature map")
    if len(shape) == 3 and shape[2] > 1:
        name, planar = builder("Reshape", name, [1, shape[1], 1, shape[2]]), False
    elif len(shape) < 4:
        return builder("Reshape", name, [1, -1])
    elif (shape[1] == shape[2]) != (shape[2] == shape[3]):  # the two equal sides of a map tell its layout
        planar = shape[2] == shape[3]
    if not planar:
        name = builder("Transpose", name, perm=[0, 3, 1, 2])
    return builder("Flatten", builder("GlobalAveragePool", name))


def _unit_root(builder: GraphBuilder, vector: str) -> str:
    """The signed root, which keeps a few strong channels from drowning the rest, at a length of 1."""
    sizes = builder("Abs", vector)
    total = builder("Add", builder("ReduceSum", sizes, [1]), 1e-12)
    return builder("Mul", builder("Sign", vector), builder("Sqrt", builder("Div", sizes, total)))
