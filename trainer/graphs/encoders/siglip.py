"""SigLIP's vision transformer as an ONNX graph, written straight from its weights."""

from collections.abc import Mapping

import cv2
import numpy as np
import onnx
from onnx import TensorProto

from trainer.arrays import Array
from trainer.graph_builder import GraphBuilder
from trainer.graphs.encoders.pretrained import encoder_signature

PATCH = 16
_HEAD_WIDTH = 64


def siglip_network(weights: Mapping[str, Array], size: int) -> onnx.ModelProto:
    """Give the float graph from a BGR uint8 `picture` of `size` x `size` to its `features`, a unit vector."""
    net = _Transformer(weights)
    graph, tokens = net.graph, net.patches(size)
    for number in range(sum(name.endswith("layer_norm1.bias") for name in weights)):
        layer = f"encoder.layers.{number}"
        tokens = graph("Add", tokens, net.attend(net.norm(tokens, f"{layer}.layer_norm1"), f"{layer}.self_attn"))
        tokens = graph("Add", tokens, net.mlp(net.norm(tokens, f"{layer}.layer_norm2"), f"{layer}.mlp"))
    pooled = net.pool(net.norm(tokens, "post_layernorm"))
    pooled = graph("Add", pooled, net.mlp(net.norm(pooled, "head.layernorm"), "head.mlp"))
    graph("Div", pooled, graph("ReduceL2", pooled, axes=[1]), output="features")
    return graph.finish(*encoder_signature(size))


class _Transformer:
    """Writes layers by their names in the checkpoint. Tokens are rows."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.graph = GraphBuilder()
        self._weights = {name.removeprefix("vision_model."): values for name, values in weights.items()}
        self._width = len(self._weights["post_layernorm.bias"])

    def patches(self, size: int) -> str:
        """The first product takes over the swap from BGR, and the scaling of the levels to -1 to 1."""
        graph, side, (kernel, bias) = self.graph, size // PATCH, self._layer("embeddings.patch_embedding")
        places = self._weights["embeddings.position_embedding.weight"].T
        grids = places.reshape(self._width, round(places.shape[1] ** 0.5), -1)
        places = np.array([cv2.resize(grid, (side, side), interpolation=cv2.INTER_CUBIC).ravel() for grid in grids]).T
        levels = graph("Sub", graph("Cast", "picture", to=TensorProto.FLOAT), 127.5)
        rows = graph("Transpose", graph("Reshape", levels, [side, PATCH, side, -1]), perm=[0, 2, 1, 3])
        matrix = kernel[:, ::-1].transpose(0, 2, 3, 1).reshape(self._width, -1) / 127.5
        return self._dense(graph("Reshape", rows, [side**2, -1]), matrix, bias + places)

    def attend(self, tokens: str, name: str) -> str:
        graph = self.graph
        query, key, value = (self._layer(f"{name}.{part}_proj") for part in "qkv")
        joined = (np.concatenate([q / _HEAD_WIDTH**0.5, k, v]) for q, k, v in zip(query, key, value, strict=True))
        parts = graph("Reshape", self._dense(tokens, *joined), [-1, 3, self._width // _HEAD_WIDTH, _HEAD_WIDTH])
        queries, keys, values = (
            graph("Transpose", graph("Gather", parts, np.array(number), axis=1), perm=order)
            for number, order in enumerate(([1, 0, 2], [1, 2, 0], [1, 0, 2]))
        )
        mixed = graph("MatMul", graph("Softmax", graph("MatMul", queries, keys)), values)
        rows = graph("Reshape", graph("Transpose", mixed, perm=[1, 0, 2]), [-1, self._width])
        return self._dense(rows, *self._layer(f"{name}.out_proj"))

    def pool(self, tokens: str) -> str:
        """Attention pooling. Its one query is constant, so it folds into the keys' matrix, whose bias then cancels."""
        graph, heads = self.graph, self._width // _HEAD_WIDTH
        to_query, to_key, to_value = np.split(self._weights["head.attention.in_proj_weight"], 3)
        query_bias, _, value_bias = np.split(self._weights["head.attention.in_proj_bias"], 3)
        query = (to_query @ self._weights["head.probe"].ravel() + query_bias) / _HEAD_WIDTH**0.5
        keys = (query[:, None] * to_key).reshape(heads, _HEAD_WIDTH, -1).sum(axis=1)
        shares = graph("Softmax", graph("Gemm", keys, tokens, transB=1))
        values = self._dense(graph("MatMul", shares, tokens), to_value, value_bias)
        own = graph("ReduceSum", graph("Mul", values, np.eye(heads).repeat(_HEAD_WIDTH, axis=1)), [0])
        return self._dense(own, *self._layer("head.attention.out_proj"))

    def mlp(self, tokens: str, name: str) -> str:
        """The weights were trained with GELU's tanh form. The exact one is within 0.001 of it, and runtimes fuse it."""
        graph, x = self.graph, self._dense(tokens, *self._layer(f"{name}.fc1"))
        hidden = graph("Mul", graph("Mul", x, graph("Add", graph("Erf", graph("Div", x, 2**0.5)), 1.0)), 0.5)
        return self._dense(hidden, *self._layer(f"{name}.fc2"))

    def norm(self, tokens: str, name: str) -> str:
        return self.graph("LayerNormalization", tokens, *self._layer(name), epsilon=1e-6)

    def _dense(self, rows: str, matrix: Array, bias: Array) -> str:
        """A few tokens grow far larger than the rest, and would leave those few steps of a byte. So each is scaled."""
        graph = self.graph
        scale = graph("Max", graph("ReduceMax", graph("Abs", rows), axes=[1]), 1e-6)
        return graph("Add", graph("Mul", graph("MatMul", graph("Div", rows, scale), matrix.T), scale), bias)

    def _layer(self, name: str) -> tuple[Array, Array]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
