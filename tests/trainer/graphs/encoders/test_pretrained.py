"""Each card's graph, with made-up weights where the hub is not needed."""

import numpy as np
import onnx
import pytest
import safetensors.numpy

from edge_agent.errors import FalcnError
from edge_agent.pictures.cleaning import clean
from edge_agent.runtime import load_graph
from tests.support.models import PRESET_NETWORKS, TRACED
from tests.support.networks import made_up_weights
from trainer.arrays import normalize
from trainer.gallery import samples
from trainer.graph_builder import IR_VERSION
from trainer.graphs.encoders.cards import fetch_weights, read_card, read_graph
from trainer.graphs.encoders.pretrained import build_network
from trainer.graphs.graph_optimization import optimize
from trainer.graphs.quantization import quantize

PICTURES = np.array([clean(samples.photograph(label), 224) for label in samples.TAUGHT])


def run(model, **inputs):
    model.ir_version = IR_VERSION
    return load_graph(model.SerializeToString())(**inputs)[0][0]


@pytest.mark.parametrize("name", TRACED)
def test_folding_and_speeding_up_keep_the_traced_graphs_answer(name):
    card, traced = read_card(name), onnx.parser.parse_model(read_graph(name))
    weights = made_up_weights(traced)
    picture = clean(PICTURES[0], 96)[None]
    image = ((picture[..., ::-1] / 255 - card.mean) / card.std).transpose(0, 3, 1, 2).astype(np.float32)
    expected = run(traced, image=image, **weights)
    network = build_network(read_graph(name), safetensors.numpy.save(weights), card, 96)
    assert run(network, picture=picture) == pytest.approx(expected, abs=1e-3)
    assert normalize(run(optimize(network), picture=picture)) @ normalize(expected) > 0.999


@pytest.mark.parametrize("name", PRESET_NETWORKS)
def test_int8_weights_keep_the_float_networks_features(name, hub):
    card = read_card(name)
    network = build_network(read_graph(name), fetch_weights(card), card, 224)
    stored = quantize(optimize(network))
    assert len(stored) < 0.35 * network.ByteSize()
    for picture in PICTURES[:, None]:
        assert normalize(load_graph(stored)(picture=picture)[0][0]) @ normalize(run(network, picture=picture)) > 0.95


def test_odd_sides_are_halved_downwards():
    card, text = read_card("mobilenetv3-large"), read_graph("mobilenetv3-large")
    network = build_network(text, safetensors.numpy.save(made_up_weights(onnx.parser.parse_model(text))), card, 152)
    shapes = [value.type.tensor_type.shape.dim for value in onnx.shape_inference.infer_shapes(network).graph.value_info]
    assert {shape[2].dim_value for shape in shapes if len(shape) == 4} == {152, 76, 38, 19, 9, 4, 1}


@pytest.mark.parametrize(
    ("checkpoint", "cause"),
    [(b"<html>", "damaged"), (safetensors.numpy.save({"stem.0.conv.weight": np.ones(3)}), "not the weights of")],
)
def test_wrong_weights_are_refused_without_a_checksum(checkpoint, cause):
    with pytest.raises(FalcnError, match=cause):
        build_network(read_graph("xception"), checkpoint, read_card("xception"), 299)
