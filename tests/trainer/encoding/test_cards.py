import hashlib

import msgspec
import pytest

from edge_agent.errors import FalcnError
from trainer.encoding.cards import card_names, fetch_weights, read_card
from trainer.encoding.presets import PRESETS, load_encoders


def test_weights_in_a_folder_are_found_by_checksum(tmp_path):
    card = msgspec.structs.replace(read_card("mobilenetv3-large"), sha256=hashlib.sha256(b"right").hexdigest())
    (tmp_path / "a.safetensors").write_bytes(b"wrong")
    with pytest.raises(FalcnError, match=f"checksum.*{card.revision}"):
        fetch_weights(card, tmp_path)
    (tmp_path / "b.safetensors").write_bytes(b"right")
    assert fetch_weights(card, tmp_path) == b"right"


def test_the_presets_use_every_card_and_no_other():
    assert {choice.partition("@")[0] for choices in PRESETS.values() for choice in choices} == set(card_names())


@pytest.mark.parametrize(("choice", "cause"), [("vgg", "choose from classic"), ("mobilenetv3-large@big", "pixels")])
def test_a_wrong_encoder_is_named(choice, cause):
    with pytest.raises(FalcnError, match=cause):
        load_encoders([choice])
