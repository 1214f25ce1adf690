"""What `--encoder` takes, and above all the user's own ONNX file."""

import json
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from edge_agent.encoders import FeatureExtractor
from edge_agent.errors import FalcnError
from edge_agent.pictures.cleaning import clean
from tests.support.networks import KERNEL, small_network
from trainer.gallery.samples import photograph
from trainer.graphs.encoders import compression
from trainer.graphs.encoders.loading import load_encoder

PICTURE = clean(photograph("motorcycle"), 64)
RGB = PICTURE[..., ::-1]
IMAGENET = (RGB / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
TO_PLANES, FROM_PLANES = "Transpose <perm = [0, 3, 1, 2]> (x)", "Transpose <perm = [0, 2, 3, 1]> (maps)"


def by_hand(levels):
    patches = levels.reshape(16, 4, 16, 4, 3)
    pooled = np.einsum("aybxc,kcyx->abk", patches, KERNEL).clip(0).mean(axis=(0, 1))
    return np.sqrt(pooled / pooled.sum())


@pytest.fixture
def load(tmp_path):
    def load(model, size="@64", **saving):
        onnx.save(model, tmp_path / "own@2.onnx", **saving)
        return load_encoder(f"{tmp_path}/own@2.onnx{size}")

    return load


@pytest.mark.parametrize(
    ("network", "levels"),
    [
        ({}, IMAGENET),
        ({"opset": 9}, IMAGENET),
        ({"opset": 20}, IMAGENET),
        ({"image": "float16[1,3,64,64]"}, IMAGENET),
        ({"image": "float[N,H,W,3]", "before": TO_PLANES, "after": FROM_PLANES}, IMAGENET),
        ({"image": "uint8[1,64,64,3]", "before": TO_PLANES}, RGB),
        ({"image": "uint8[N,3,H,W]", "channels": "bgr"}, PICTURE),
        ({"after": FROM_PLANES}, IMAGENET),
        ({"after": "GlobalAveragePool(maps)"}, IMAGENET),
        ({"after": "ReduceMean <axes = [2, 3], keepdims = 0> (maps)"}, IMAGENET),
        ({"after": "ReduceMean <axes = [0, 2, 3], keepdims = 0> (maps)"}, IMAGENET),
        ({"after": 'Einsum <equation = "nchw->nhc"> (maps)'}, IMAGENET),
        ({"mean": "0.5", "std": "[0.5, 0.25, 1]"}, (RGB / 255 - 0.5) / (0.5, 0.25, 1)),
        ({"image": "float[1,1,64,64]", "before": "Concat <axis = 1> (x, x, x)", "mean": "0", "std": "1"},
         np.repeat(RGB @ [[0.299], [0.587], [0.114]], 3, axis=2)),
    ],
)  # fmt: skip
def test_a_network_of_any_usual_form_gives_its_pooled_features(load, network, levels):
    encoder = load(small_network(**network))
    assert FeatureExtractor([encoder])(PICTURE) == pytest.approx(by_hand(levels), abs=2e-3)


@pytest.mark.parametrize(("sides", "size"), [("H,W", 224), ("48,48", 48), ("96,40", 96), ("28,28", 32)])
def test_the_size_follows_the_networks_input(load, sides, size):
    encoder = load(small_network(f"float[1,3,{sides}]"), "")
    assert (encoder.name, encoder.size, FeatureExtractor([encoder])(PICTURE).shape) == ("own@2.onnx", size, (40,))


def test_every_float_output_counts(load):
    model = small_network(after="GlobalMaxPool(maps)")
    model.graph.node.append(helper.make_node("ArgMax", ["features"], ["label"], axis=1))
    kinds = {"label": TensorProto.INT64, "maps": TensorProto.FLOAT}
    model.graph.output.extend(helper.make_tensor_value_info(name, kind, None) for name, kind in kinds.items())
    assert FeatureExtractor([load(model)])(PICTURE)[40:] == pytest.approx(by_hand(IMAGENET), abs=2e-3)


def test_external_weights_are_taken_in_and_no_path_stays(load, tmp_path):
    model, secret = small_network(exported_from="/home/ada/a.py"), "/home/ada/net.py"
    branch = helper.make_graph([helper.make_node("Identity", ["features"], [secret], secret, secret)], secret, [], [])
    branch.output.append(helper.make_tensor_value_info(secret, TensorProto.FLOAT, None, secret))
    model.graph.node.extend(
        [
            helper.make_node("ReduceMax", ["x"], ["most"], keepdims=0),
            helper.make_node("Cast", ["most"], ["lit"], to=TensorProto.BOOL),
            helper.make_node("If", ["lit"], ["chosen"], then_branch=branch, else_branch=branch),
        ]
    )
    model.graph.output[0].name = "chosen"
    model.doc_string = model.producer_name = model.graph.name = model.graph.initializer[0].doc_string = secret
    for node in model.graph.node:
        node.metadata_props.add(key="pkg.torch.onnx.stack_trace", value=secret)
    encoder = load(model, save_as_external_data=True, location="ada.data")
    (tmp_path / "ada.data").unlink()
    assert b"ada" not in encoder.graph
    assert FeatureExtractor([encoder])(PICTURE) == pytest.approx(by_hand(IMAGENET), abs=2e-3)
    with pytest.raises(FalcnError, match=r"not a complete ONNX model.*ada\.data"):
        load_encoder(f"{tmp_path}/own@2.onnx")


def test_weights_stay_float_where_int8_would_change_the_features(load):
    def stored_kinds(outlier):
        # The first input is always 0, so its weights change nothing but the step between int8's levels.
        matrix = np.random.default_rng(0).normal(size=(1000, 40)).astype(np.float32)
        matrix[:, 0] = outlier
        model = small_network(after="ReduceMean <axes = [2, 3], keepdims = 0> (maps)")
        model.graph.initializer[0].CopyFrom(
            numpy_helper.from_array(np.concatenate([KERNEL[:1] * 0, KERNEL[1:]]), "kernel")
        )
        model.graph.initializer.append(numpy_helper.from_array(matrix, "matrix"))
        model.graph.node.append(helper.make_node("Gemm", ["features", "matrix"], ["out"], transB=1))
        model.graph.output[0].name = "out"
        return {tensor.data_type for tensor in onnx.load_from_string(load(model).graph).graph.initializer}

    assert TensorProto.INT8 in stored_kinds(1)
    assert TensorProto.INT8 not in stored_kinds(1000)


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        ({"image": "float[1,3,64,64] depth, float[1,3,64,64]"}, "one picture, but its inputs are: depth, x"),
        ({"image": "int64[1,3,64,64]"}, "float or uint8, not int64"),
        ({"image": "float[8,3,64,64]"}, "batches of exactly 8"),
        ({"image": "float[N,4,64,64]"}, r"input is \? x 4 x 64 x 64"),
        ({"image": "float[1,3,48,48]"}, "fixed at 48 pixels"),
        ({"mean": "0.5, 0.5"}, "one number or three"),
        ({"mean": "nan"}, "one number or three"),
        ({"std": "0"}, "above 0"),
        ({"channels": "YUV"}, "RGB or BGR"),
        ({"after": "Sub(maps, maps)"}, "same features for every picture"),
        ({"after": "Log(sums)"}, "not finite"),
        ({"after": "Flatten(maps)"}, f"10240 features, and the limit is {compression.MOST_FEATURES}"),
        ({"after": "Flatten <axis = 2> (maps)"}, "40 x 256 is no vector"),
        ({"after": "Sharpen(maps)"}, "Sharpen"),
        ({"after": "Add(maps, kernel)"}, "cannot be run at that size"),
    ],
)
def test_a_network_that_cannot_serve_is_refused_in_one_line(load, capfd, network, cause):
    with pytest.raises(FalcnError, match=rf"own@2\.onnx@64.*{cause}") as refusal:
        load(small_network(**network))
    assert "\n" not in str(refusal.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"", "no graph"), (b"PK\3\4", "not a complete")]
)
def test_a_file_that_is_no_network_is_refused(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "own.ONNX").write_bytes(content)
    with pytest.raises(FalcnError, match=cause):
        load_encoder(str(tmp_path / "own.ONNX"))


@pytest.mark.parametrize(
    ("choice", "cause"),
    [("vgg", "choose from classic, tamura"), ("xception@big", "pixels"), ("tamura@8", "pixels"), ("timm/a", "tune")],
)
def test_a_wrong_choice_is_named(monkeypatch, choice, cause):
    monkeypatch.setitem(sys.modules, "timm", None)
    monkeypatch.delitem(sys.modules, "trainer.graphs.encoders.tracing", raising=False)
    with pytest.raises(FalcnError, match=cause):
        load_encoder(choice)


def test_a_model_of_tamura_and_an_own_network_names_photos_without_the_file(falcn, gallery, tmp_path):
    own, model = tmp_path / "own.onnx", tmp_path / "own.falcn"
    onnx.save(small_network("float[1,3,32,32]"), own)
    assert falcn("train", gallery, "-o", model, "--encoder", "tamura@32", "--encoder", own, "--keypoints=never")[0] == 0
    own.unlink()
    results = list(map(json.loads, falcn("query", model, gallery, "--json")[1].splitlines()))
    assert len(results) == 20
    assert all(result["label"] in result["image"] for result in results)
