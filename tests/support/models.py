"""A real gallery and a real model, made once for the whole run."""

import os
from pathlib import Path

import pytest

from trainer.commands import main
from trainer.gallery import samples
from trainer.graphs.encoders.cards import WeightsUnavailableError, card_names, fetch_weights, read_card
from trainer.presets import PRESETS
from trainer.training import Settings, train

PRESET_NETWORKS = sorted({c.partition("@")[0] for p in PRESETS.values() for c in (p.encoder, *p.without_labels)})
TRACED = [name for name in card_names() if not read_card(name).span]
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


@pytest.fixture(scope="session")
def hub():
    """Skips the test unless the presets' weights are cached or the hub gives them."""
    try:
        for name in PRESET_NETWORKS:
            fetch_weights(read_card(name))
    except WeightsUnavailableError:
        pytest.skip("needs the model hub")


@pytest.fixture(scope="session")
def photo_sets():
    """The folder of public photo sets that docs/benchmarks.md describes."""
    return Path(os.environ.get("FALCN_PHOTO_SETS") or pytest.skip("needs FALCN_PHOTO_SETS"))


@pytest.fixture
def falcn(capfd):
    """Runs the `falcn` command in this process. Gives its exit status, standard output and standard error."""

    def run(*arguments):
        capfd.readouterr()
        return main([str(argument) for argument in arguments]), *capfd.readouterr()

    return run
