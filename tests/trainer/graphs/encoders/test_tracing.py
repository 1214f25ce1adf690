"""Cards and `timm/NAME` against timm itself, with made-up weights. These need the `tune` extra."""

import numpy as np
import onnx
import pytest
import safetensors.numpy

from edge_agent.encoders import FeatureExtractor
from edge_agent.errors import FalcnError
from edge_agent.pictures.cleaning import clean
from edge_agent.runtime import load_graph
from tests.support.networks import made_up_weights
from trainer.arrays import normalize
from trainer.gallery.samples import photograph
from trainer.graphs.encoders.cards import card_names, read_card, read_graph
from trainer.graphs.encoders.loading import load_encoder
from trainer.graphs.encoders.pretrained import build_network

timm, torch = pytest.importorskip("timm"), pytest.importorskip("torch")

PICTURES = np.array([clean(photograph(thing), 96) for thing in ("cat", "motorcycle")])


def timms_input(network):
    levels = (PICTURES[..., ::-1] / 255 - network.pretrained_cfg["mean"]) / network.pretrained_cfg["std"]
    return torch.tensor(levels.transpose(0, 3, 1, 2), dtype=torch.float32)


def settle(network):
    """Give the normalisations the statistics of the pictures, or a deep random network would lose sight of them."""
    noise = torch.randn(6, 3, 96, 96, generator=torch.Generator().manual_seed(0))
    torch.optim.swa_utils.update_bn([torch.cat([timms_input(network), noise])], network)
    return safetensors.numpy.save({name: values.numpy() for name, values in network.eval().state_dict().items()})


def error_against(network, features):
    """How far the last features lie from timm's, as a share of how far timm's lie apart."""
    with torch.no_grad():
        head = network.forward_head(network.forward_features(timms_input(network)), pre_logits=True).numpy()
    expected = normalize(np.sign(head) * np.sqrt(np.abs(head)))
    return np.linalg.norm(features[:, -head.shape[1] :] - expected) / np.linalg.norm(expected[0] - expected[1])


@pytest.mark.parametrize("name", [name for name in card_names() if read_card(name).repository.startswith("timm/")])
def test_a_cards_graph_is_timms_network(name):
    card, text = read_card(name), read_graph(name)
    network = timm.create_model(card.repository.removeprefix("timm/"))
    weights = made_up_weights(onnx.parser.parse_model(text))
    assert not network.load_state_dict({k: torch.tensor(v) for k, v in weights.items()}, strict=False).unexpected_keys
    graph = load_graph(build_network(text, settle(network), card, 96).SerializeToString())
    assert error_against(network, np.concatenate([graph(picture=picture)[0] for picture in PICTURES[:, None]])) < 0.02


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("test_resnet", {}),
        ("test_convnext", {}),
        ("test_vit", {"img_size": 96}),
        ("swin_tiny_patch4_window7_224", {"img_size": 96}),
    ],
)
def test_any_timm_network_is_traced(tmp_path, name, options):
    torch.manual_seed(0)
    network = timm.create_model(name, **options)
    (tmp_path / f"{name}.safetensors").write_bytes(settle(network))
    features = FeatureExtractor([load_encoder(f"timm/{name}@96", tmp_path)])
    assert error_against(network, np.array([features(picture) for picture in PICTURES])) < 0.3


@pytest.mark.parametrize(("name", "cause"), [("resnet19", "no pretrained network"), ("resnet18.nope", "nope")])
def test_a_name_that_timm_lacks_is_refused(name, cause):
    with pytest.raises(FalcnError, match=f"timm/{name}.*{cause}"):
        load_encoder(f"timm/{name}")
