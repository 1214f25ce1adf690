import hashlib
import io
import random
import shutil
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent.protocol.chunks import LARGEST, split_into_chunks
from edge_agent.protocol.commands import Offer, RefusedError
from edge_agent.updates.download import Download

OLD = random.Random(0).randbytes(600_000) + bytes(150_000)


def offer(data):
    return Offer("0" * 12, 1, len(data), hashlib.sha256(data).hexdigest())


def complete(download, data):
    """Returns the bytes that had to be sent."""
    chunks = list(split_into_chunks(io.BytesIO(data)))
    missing = [chunks[position] for position in download.place(chunks)]
    for chunk in missing:
        download.write(chunk.offset, data[chunk.offset : chunk.offset + chunk.size])
    download.verify()
    assert download.path.read_bytes() == data
    return sum(chunk.size for chunk in missing)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, len(OLD)), st.integers(0, 50_000), st.binary(max_size=100))
def test_an_edit_costs_only_the_chunks_around_it(tmp_path_factory, at, removed, added):
    folder, new = tmp_path_factory.mktemp("edit"), OLD[:at] + added + OLD[at + removed :]
    (folder / "old").write_bytes(OLD)
    assert complete(Download(offer(new), folder / "download", [folder / "old", folder / "gone"]), new) <= 4 * LARGEST


def test_what_a_power_cut_has_left_is_kept_where_it_is_right(tmp_path):
    (tmp_path / "download").write_bytes(OLD[:300_000] + b"noise" + OLD[300_005:] + b"from a longer model")
    assert 0 < complete(Download(offer(OLD), tmp_path / "download", []), OLD) <= LARGEST


def test_a_model_never_fills_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=70 << 20))
    with pytest.raises(RefusedError, match="has 10 MiB, and its disk has 6 to spare"):
        Download(Offer("0" * 12, 1, 10 << 20, "0" * 64), tmp_path / "download", [])
