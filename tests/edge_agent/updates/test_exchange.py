"""The transfer protocol on a network that loses, repeats, delays and spoils messages."""

import hashlib
import io
import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent.protocol.chunks import read_chunk, split_into_chunks
from edge_agent.protocol.commands import Offer, RefusedError, Request, Write
from edge_agent.updates.download import Download
from edge_agent.updates.keyring import Keyring
from edge_agent.updates.verifier import CommandVerifier

MODEL = random.Random(0).randbytes(200_000)
OFFER = Offer("0" * 12, 1, len(MODEL), hashlib.sha256(MODEL).hexdigest())
CHUNKS = list(split_into_chunks(io.BytesIO(MODEL)))
WRITES = [Write(OFFER.model, chunk.offset, read_chunk(io.BytesIO(MODEL), chunk)) for chunk in CHUNKS]
DAMAGE = st.none() | st.tuples(st.integers(0, 400), st.integers(0, 255))


def spoiled(payload, place, flip):
    """With a byte changed or, for a flip of 0, cut off there."""
    return payload[:place] + (bytes([payload[place] ^ flip]) + payload[place + 1 :] if flip else b"")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, len(WRITES) - 1), DAMAGE), max_size=20))
def test_only_whole_and_new_messages_count_and_a_second_try_sends_just_the_rest(tmp_path_factory, key, arrivals):
    folder = tmp_path_factory.mktemp("exchange")
    gate, download = CommandVerifier("shop", Keyring([key.public], folder)), Download(OFFER, folder / "download", [])
    ticket, obeyed, due = gate.issue_ticket(), [], []
    for number, damage in arrivals:
        payload = key.sign(Request("shop", ticket, number + 1, WRITES[number]))
        if not damage and number > max(due, default=-1):
            due.append(number)
        with suppress(RefusedError), gate.admit(spoiled(payload, *damage) if damage else payload) as (write, _):
            download.write(write.offset, write.data)
            obeyed.append(WRITES.index(write))
    assert obeyed == due

    download = Download(OFFER, folder / "download", [])
    missing = download.place(CHUNKS)
    assert sorted(missing + obeyed) == list(range(len(CHUNKS)))
    for number in missing:
        with pytest.raises(RefusedError, match="incomplete"):
            download.verify()
        download.write(WRITES[number].offset, WRITES[number].data)
    download.verify()
