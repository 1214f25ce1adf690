"""A real gallery and a real model, made once for the whole run."""

import pytest

from trainer.demo import samples
from trainer.training import Settings, train

CLASSIC = Settings(encoders=["classic"])


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FALCN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def gallery(tmp_path_factory):
    """Four crops of each of `samples.TAUGHT`. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("samples") / "gallery"
    samples.write_gallery(folder)
    return folder


@pytest.fixture(scope="session")
def model(gallery):
    """The path of a model of `gallery`, with the classic encoder."""
    path = gallery.with_name("samples.falcn")
    train(gallery, path, CLASSIC)
    return path
