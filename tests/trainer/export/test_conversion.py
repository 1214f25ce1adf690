import shutil

from edge_agent.modelfile.archive import open_model, write_model
from edge_agent.runtime.selection import formats_of


def formats(path):
    with open_model(path) as model:
        return formats_of(model.manifest.parts)


def test_there_and_back_gives_the_same_file(falcn, dual_model, tmp_path):
    path = shutil.copy(dual_model, tmp_path / "copy.falcn")
    assert falcn("convert", path, "--runtime", "onnx")[0] == 0
    assert formats(path) == ["onnx"]
    assert falcn("convert", path, "--runtime", "both")[0] == 0
    assert formats(path) == ["onnx", "tflite"]
    with open_model(path) as converted, open_model(dual_model) as trained:
        assert converted.manifest == trained.manifest


def test_the_only_onnx_encoder_is_not_dropped_unasked(falcn, dual_model, tmp_path):
    path = shutil.copy(dual_model, tmp_path / "copy.falcn")
    status, _, error = falcn("convert", path, "--runtime", "tflite")
    assert (status, path.read_bytes()) == (1, dual_model.read_bytes())
    assert "-o" in error


def test_there_is_no_way_back_from_tflite_alone(falcn, lite_model, tmp_path):
    assert formats(lite_model) == ["tflite"]
    status, _, error = falcn("convert", lite_model, "--runtime", "both", "-o", tmp_path / "new.falcn")
    assert status == 1
    assert "train it again" in error
    assert not list(tmp_path.iterdir())


def test_with_both_formats_it_is_tflite_that_takes_the_self_test(falcn, dual_model, tmp_path):
    with open_model(dual_model) as model, (path := tmp_path / "odd.falcn").open("wb") as file:
        parts = {name: model.read(name) for name in model.manifest.parts}
        write_model(file, model.manifest, parts | {"head.tflite": parts["routing.tflite"]})
    status, _, error = falcn("convert", path, "--runtime", "both", "-o", tmp_path / "new.falcn")
    assert (status, "was not converted" in error, list(tmp_path.iterdir())) == (1, True, [path])
