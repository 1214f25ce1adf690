"""The transfer protocol on a network that loses, repeats, delays and spoils messages."""

import hashlib
import io
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent.protocol.chunks import read_chunk, split_into_chunks
from edge_agent.protocol.commands import Offer, RefusedError, Reply, Write
from edge_agent.updates.download import Download
from tests.support.fleet import local_session

MODEL = random.Random(0).randbytes(200_000)
OFFER = Offer("0" * 12, 1, len(MODEL), hashlib.sha256(MODEL).hexdigest())
CHUNKS = list(split_into_chunks(io.BytesIO(MODEL)))
WRITES = [Write(OFFER.model, chunk.offset, read_chunk(io.BytesIO(MODEL), chunk)) for chunk in CHUNKS]
DAMAGE = st.none() | st.tuples(st.integers(0, 400), st.integers(0, 255))


def corrupted(payload, place, flip):
    """With a byte changed or, for a flip of 0, cut off there."""
    return payload[:place] + (bytes([payload[place] ^ flip]) + payload[place + 1 :] if flip else b"")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, len(WRITES) - 1), DAMAGE), max_size=20))
def test_only_whole_and_new_messages_count_and_a_second_try_sends_just_the_rest(tmp_path_factory, key, arrivals):
    folder = tmp_path_factory.mktemp("exchange")
    download, obeyed, due = Download(OFFER, folder / "download", []), [], []

    def execute(command, _key):
        if command in WRITES:
            download.write(command.offset, command.data)
            obeyed.append(WRITES.index(command))
        return Reply()

    handshake, verifier = local_session(folder, key, execute)
    payloads = list(map(handshake.request, WRITES))
    for number, damage in arrivals:
        if not damage and number > max(due, default=-1):
            due.append(number)
        verifier.respond(corrupted(payloads[number], *damage) if damage else payloads[number])
    assert obeyed == due

    download = Download(OFFER, folder / "download", [])
    missing = download.place(CHUNKS)
    assert sorted(missing + obeyed) == list(range(len(CHUNKS)))
    for number in missing:
        with pytest.raises(RefusedError, match="incomplete"):
            download.verify()
        download.write(WRITES[number].offset, WRITES[number].data)
    download.verify()
