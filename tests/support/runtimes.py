"""Models for the tests of formats and runtimes."""

import onnx
import pytest

from tests.support.networks import small_network
from trainer.export.conversion import convert
from trainer.training import Settings, train


@pytest.fixture(scope="session")
def network_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "small.onnx"
    onnx.save(small_network(), path)
    return path


@pytest.fixture(scope="session")
def dual_model(gallery, network_file):
    """The path of a model of `gallery` with a small network, as both ONNX and TFLite."""
    path = network_file.with_name("dual.falcn")
    train(gallery, path, Settings(encoders=[f"{network_file}@48"], keypoints="never", runtime="both"))
    return path


@pytest.fixture(scope="session")
def lite_model(dual_model):
    """`dual_model` as TFLite alone."""
    convert(dual_model, "tflite", path := dual_model.with_name("lite.falcn"))
    return path
