import hashlib

import msgspec
import pytest

from edge_agent.errors import FalcnError
from trainer.graphs.encoders.cards import card_names, fetch_weights, read_card
from trainer.presets import PRESETS, TEACHER


def test_weights_in_a_folder_are_found_by_checksum(tmp_path):
    card = msgspec.structs.replace(read_card("mobilenetv3-large"), sha256=hashlib.sha256(b"right").hexdigest())
    (tmp_path / "a.safetensors").write_bytes(b"wrong")
    with pytest.raises(FalcnError, match=f"checksum.*{card.revision}"):
        fetch_weights(card, tmp_path)
    (tmp_path / "b.safetensors").write_bytes(b"right")
    assert fetch_weights(card, tmp_path) == b"right"


def test_weights_without_a_checksum_are_found_by_name_and_said_to_be_unchecked(tmp_path, caplog):
    card = msgspec.structs.replace(read_card("xception"), sha256=None)
    with pytest.raises(FalcnError, match=r"xception41\.tf_in1k\.safetensors: no such file"):
        fetch_weights(card, tmp_path)
    (tmp_path / "xception41.tf_in1k.safetensors").write_bytes(b"some")
    assert fetch_weights(card, tmp_path) == b"some"
    assert "no known checksum" in caplog.text


def test_the_presets_use_only_pinned_weights():
    for choice in [TEACHER, *(choice for choices in PRESETS.values() for choice in choices)]:
        card = read_card(choice.partition("@")[0])
        assert (len(card.revision), len(card.sha256)) == (40, 64)


@pytest.mark.parametrize("name", card_names())
def test_each_card_states_its_cost(name):
    assert read_card(name).cost.milliseconds > 0
