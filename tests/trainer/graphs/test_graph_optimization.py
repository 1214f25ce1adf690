import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from edge_agent.runtime import load_graph
from trainer.graphs.graph_optimization import optimize, undo_optimizations

MATRIX = np.random.default_rng(0).uniform(-1, 1, (101, 64)).astype(np.float32)


@pytest.fixture
def product():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]> g (float[101,101] x) => (float[101,64] y) {y = MatMul(x, matrix)}""")
    model.graph.initializer.append(numpy_helper.from_array(MATRIX, "matrix"))
    return optimize(model)


def test_no_two_neighbouring_products_overflow_sixteen_bits(product):
    codes = next(numpy_helper.to_array(t) for t in product.graph.initializer if t.name == "matrix").astype(int)
    assert 30_000 < 255 * np.abs(codes[:-1:2] + codes[1::2]).max() < 2**15


def test_undoing_leaves_plain_operators_and_the_same_matrix(product):
    plain = undo_optimizations(product)
    assert [node.op_type for node in plain.graph.node] == ["Cast", "Mul", "MatMul"]
    assert load_graph(plain.SerializeToString())(x=np.eye(101, dtype=np.float32))[0] == pytest.approx(MATRIX, abs=0.008)
