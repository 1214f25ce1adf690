"""Our TFLite files on LiteRT, against their sources on onnxruntime."""

import numpy as np
import onnx
import pytest
import safetensors.numpy
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from onnx import numpy_helper
from sklearn.datasets import make_blobs

from edge_agent.errors import FalcnError
from edge_agent.runtime import load_graph
from tests.support.models import TRACED
from tests.support.networks import made_up_weights
from trainer.arrays import normalize
from trainer.estimators.rbf import RBFNetwork
from trainer.estimators.rules import FALCNClassifier
from trainer.graphs.encoders.cards import read_card, read_graph
from trainer.graphs.encoders.pretrained import build_network
from trainer.graphs.graph_optimization import optimize
from trainer.graphs.parts import head_graph
from trainer.graphs.quantization import quantize
from trainer.graphs.tflite import operators
from trainer.graphs.tflite.lowering import to_tflite


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def graph_of(lines, shape=(1, 4, 5, 6), **constants):
    """`x` is the input, and `maps` the same as it lies after a convolution: channels last."""
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]> g (float[{",".join(map(str, shape))}] x) => (float[] y) {{
            maps = MaxPool<kernel_shape=[1, 1]>(x)
            {lines}
        }}""")
    for name, values in constants.items():
        array = np.asarray(values)
        model.graph.initializer.append(
            numpy_helper.from_array(array.astype("f4") if array.dtype == "f8" else array, name)
        )
    return quantize(model)


def assert_same(graph, shape=(1, 4, 5, 6), tolerance=1e-4):
    x = 3 * noise(*shape)
    [found], [expected] = load_graph(to_tflite(graph))(x=x), load_graph(graph)(x=x)
    np.testing.assert_allclose(found, expected, atol=tolerance, rtol=tolerance, strict=True)


@pytest.mark.parametrize(
    ("lines", "constants"),
    [
        *((f"y = {kind}(maps)", {}) for kind in ["HardSigmoid", "HardSwish", "Sigmoid", "Sign", "Tanh", "Floor"]),
        ("gate = HardSigmoid(maps)  y = Mul(maps, gate)", {}),
        ("gate = HardSigmoid<alpha=0.16666667>(maps)  y = Mul(gate, maps)", {}),
        ("y = Clip(maps, low, high)", {"low": 0.0, "high": 6.0}),
        ('y = Clip(maps, "", high)', {"high": 1.0}),
        ("y = Max(maps, x, row)", {"row": noise(6)}),
        ("y = Sub(column, maps)", {"column": noise(4, 1, 1)}),
        ("a = Abs(maps)  b = Pow(a, power)  y = Log(b)", {"power": 1.5}),
        ("more = Greater(maps, row)  y = Where(more, x, row)", {"row": noise(6)}),
        ("y = Softmax<axis=1>(maps)", {}),
        ("y = Softmax(maps)", {}),
        ("y = ReduceL2<axes=[1, -1], keepdims=0>(maps)", {}),
        ("y = ReduceMax<axes=[2]>(maps)", {}),
        ("y = ReduceMean(maps)", {}),
        ("y = GlobalMaxPool(maps)", {}),
        ("y = Flatten(maps)", {}),
        ("turned = Transpose<perm=[3, 0, 1, 2]>(maps)  y = Concat<axis=-2>(turned, turned)", {}),
        ("y = Slice(maps, starts, ends, axes)", {"starts": [-3, 1], "ends": [99, 3], "axes": [-1, 1]}),
        ("a, b = Split<axis=1>(maps, sizes)  y = Sub(b, a)", {"sizes": [1, 3]}),
        ("y = Gather<axis=1>(maps, numbers)", {"numbers": [-1, 0]}),
        ("y = Pad(maps, pads, fill)", {"pads": [0, 1, 0, 2, 0, 0, 1, 0], "fill": 2.0}),
        ("y = LayerNormalization<axis=2>(maps, gain)", {"gain": noise(5, 6)}),
        ("y = BatchNormalization(maps, a, a, a, b)", {"a": noise(4), "b": noise(4) ** 2}),
        ("y = MatMul(maps, matrix)", {"matrix": noise(6, 200)}),
        ("a = Flatten(maps)  y = Gemm<alpha=2.0, beta=0.5>(a, b, c)", {"b": noise(120, 9), "c": noise(9)}),
        ("y = Conv<group=2>(maps, kernel)", {"kernel": noise(6, 2, 3, 3)}),
        ("y = Conv<group=4, dilations=[2, 1]>(maps, kernel)", {"kernel": noise(8, 1, 2, 3)}),
        ('y = Conv<auto_pad="SAME_LOWER", strides=[2, 2]>(maps, kernel)', {"kernel": noise(3, 4, 3, 3)}),
        ("y = MaxPool<kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1>(maps)", {}),
        ("y = AveragePool<kernel_shape=[3, 3], pads=[1, 1, 1, 1]>(maps)", {}),
        ("y = AveragePool<kernel_shape=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1>(maps)", {}),
        ("best = ArgMax<axis=1>(maps)  y = Cast<to=1>(best)", {}),
        ("shape = Shape(maps)  row = Flatten(maps)  y = Reshape(row, shape)", {}),
    ],
)
def test_an_operator_gives_the_same_values(lines, constants):
    assert_same(graph_of(lines, **constants))


def test_the_error_function_is_close():
    assert_same(graph_of("y = Erf(maps)"), tolerance=4e-4)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(3, 9), st.integers(1, 3), st.integers(1, 3), st.lists(st.integers(0, 2), min_size=4, max_size=4))
def test_windows_keep_their_place_under_any_padding(side, window, stride, pads):
    assume(max(pads) < window)
    shape, steps = (1, 4, side, side + 1), f"strides=[{stride}, {stride}], pads={pads}"
    lines = f"""
        a = Conv<{steps}>(maps, kernel)
        b = MaxPool<{steps}, kernel_shape=[{window}, {window}]>(maps)
        y = Concat<axis=1>(a, b)"""
    assert_same(graph_of(lines, shape, kernel=noise(2, 4, window, window)), shape)


@pytest.mark.parametrize("name", TRACED)
def test_each_cards_network_converts_and_stays_small(name):
    card, text = read_card(name), read_graph(name)
    checkpoint = safetensors.numpy.save(made_up_weights(onnx.parser.parse_model(text)))
    stored = quantize(optimize(build_network(text, checkpoint, card, 98)))
    converted, picture = to_tflite(stored), np.random.default_rng(1).integers(0, 99, (1, 98, 98, 3), np.uint8)
    found, expected = (normalize(load_graph(graph)(picture=picture)[0][0]) for graph in (converted, stored))
    assert found @ expected > 0.999
    assert len(converted) < 1.06 * len(stored)


@pytest.mark.parametrize(
    "head",
    [
        RBFNetwork(),
        RBFNetwork(kernel="multiquadric"),
        RBFNetwork(kernel="polyharmonic", degree=2),
        RBFNetwork(kernel="polyharmonic", degree=3),
        FALCNClassifier(n_generations=1),
    ],
    ids=str,
)
def test_a_head_takes_shortlists_of_changing_length(head):
    rows, labels = make_blobs(200, 32, centers=10, cluster_std=2, random_state=0)
    rows = normalize(rows).astype(np.float32)
    graph = head_graph(head.fit(rows, labels))
    source, converted = load_graph(graph), load_graph(to_tflite(graph))
    for row, length in enumerate([3, 10, 1, 3, 3]):
        inputs = {"embedding": rows[row, None], "shortlist": (labels[row] + np.arange(length)) % 10}
        [expected] = source(**inputs)
        assert expected[0, 0] > 0.1
        assert converted(**inputs)[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("lines", "constants", "cause"),
    [
        ("y = Sinh(maps)", {}, "the operator Sinh cannot"),
        ("y = Slice(maps, a, b, a, b)", {"a": [1], "b": [3]}, "the operator Slice with steps"),
        ('y = Pad<mode="edge">(maps, pads)', {"pads": [0, 0, 1, 1] * 2}, "the operator Pad with"),
    ],
)
def test_what_cannot_be_written_is_named(lines, constants, cause):
    with pytest.raises(FalcnError, match=cause):
        to_tflite(graph_of(lines, **constants))


def test_a_file_that_answers_otherwise_is_not_written(monkeypatch):
    monkeypatch.setitem(operators.LOWERINGS, "Exp", operators.LOWERINGS["Tanh"])
    with pytest.raises(FalcnError, match="other values for 'y'"):
        to_tflite(graph_of("y = Exp(maps)"))
