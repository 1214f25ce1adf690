import hashlib

import msgspec
import numpy as np
import pytest
import safetensors.numpy

from edge_agent.errors import FalcnError
from trainer.graphs.encoders.cards import card_names, fetch_span, fetch_weights, read_card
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
    for choice in [
        TEACHER,
        *(choice for p in PRESETS.values() for choice in (p.encoder, p.second_look or p.encoder, *p.without_labels)),
    ]:
        card = read_card(choice.partition("@")[0])
        assert (len(card.revision), len(card.sha256)) == (40, 64)


@pytest.mark.parametrize("name", card_names())
def test_each_card_states_its_cost(name):
    assert read_card(name).cost.milliseconds > 0


def test_only_a_cards_span_of_the_file_is_read_and_checked(tmp_path):
    file = safetensors.numpy.save({"text": np.ones(99, "f4"), "vision": np.arange(6, dtype="f4").reshape(2, 3)})
    header, span = file[8 : -4 * 105], (len(file) - 24, len(file))
    checksum = hashlib.sha256(header + file[span[0] :]).hexdigest()
    card = msgspec.structs.replace(read_card("siglip-base"), span=span, sha256=checksum)
    (tmp_path / "a.safetensors").write_bytes(b"<html>Not found</html>")
    (tmp_path / "b.safetensors").write_bytes(file[:-1] + b"?")
    with pytest.raises(FalcnError, match="checksum"):
        fetch_span(card, tmp_path)
    (tmp_path / "c.safetensors").write_bytes(file)
    assert {name: values.tolist() for name, values in fetch_span(card, tmp_path).items()} == {
        "vision": [[0, 1, 2], [3, 4, 5]]
    }
