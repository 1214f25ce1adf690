import json
import resource
import sqlite3
import tempfile
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent.delivery import outbox as module
from edge_agent.delivery.outbox import Outbox
from edge_agent.errors import FalcnError
from tests.support.events import event


@pytest.fixture(autouse=True)
def retry_at_once(monkeypatch):
    monkeypatch.setattr(module, "_RETRY_SECONDS", 0)


def contents(outbox, *fields):
    events = [json.loads(outbox[position].payload) for position in range(outbox.first, outbox.end)]
    return [tuple(event[field] for field in fields) if len(fields) > 1 else event[fields[0]] for event in events]


def reopened(outbox, folder):
    outbox.close()
    return Outbox(folder, outbox.limit)


@contextmanager
def full_disk():
    """No file of this process can be written."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_numbering_goes_on_after_a_restart_even_when_empty(tmp_path):
    outbox = Outbox(tmp_path, 10)
    outbox.add([event(), event()])
    epoch = contents(outbox, "epoch")[0]
    outbox.forget(before=2)
    outbox = reopened(outbox, tmp_path)
    outbox.add([event()])
    assert contents(outbox, "epoch", "seq") == [(epoch, 3)]


def test_an_appearance_left_open_gets_its_end_once(tmp_path):
    outbox = Outbox(tmp_path, 10)
    outbox.add([event("new", "closed"), event("end", "closed"), event("new", "open")])
    outbox.forget(before=3)
    outbox = reopened(reopened(outbox, tmp_path), tmp_path)
    assert contents(outbox, "seq", "type", "id", "label") == [(4, "end", "open", "tea")]


def test_a_full_outbox_drops_the_oldest_and_counts_only_the_undelivered(tmp_path):
    outbox = Outbox(tmp_path, 3)
    outbox.add([event(), event()])
    outbox.acknowledge(1, uptime=0)
    outbox.add([event()] * 4)
    outbox = reopened(outbox, tmp_path)
    assert (contents(outbox, "seq"), outbox.depth, outbox.dropped) == ([4, 5, 6], 3, 2)


def test_the_time_since_an_acknowledgement_adds_up_across_restarts(tmp_path):
    outbox = Outbox(tmp_path, 10)
    outbox.add([event(), event()])
    outbox.acknowledge(1, uptime=5)
    outbox.settle(uptime=25, seconds=30)
    outbox.add([event()])
    outbox = reopened(outbox, tmp_path)
    outbox.settle(uptime=9, seconds=30)
    assert (contents(outbox, "seq"), outbox.depth) == ([1, 2, 3], 2)
    outbox.settle(uptime=10, seconds=30)
    assert contents(outbox, "seq") == [2, 3]


def test_a_full_disk_loses_nothing_and_is_caught_up(tmp_path):
    outbox = Outbox(tmp_path, 10)
    outbox.add([event()])
    with full_disk():
        outbox.add([event()])
        outbox.add([event()])
    assert outbox.disk_error
    outbox.forget(before=0)
    assert outbox.disk_error is None
    assert contents(reopened(outbox, tmp_path), "seq") == [1, 2, 3]


def test_numbers_that_never_reached_the_disk_are_not_used_again(tmp_path):
    outbox = Outbox(tmp_path, 10)
    outbox.add([event()])
    with full_disk():
        outbox.add([event()])
        outbox.close()
    published = set(contents(outbox, "epoch", "seq"))
    outbox = Outbox(tmp_path, 10)
    outbox.add([event()])
    assert contents(outbox, "epoch", "seq")[-1] not in published


def test_a_folder_that_comes_late_gives_up_its_events_and_takes_the_new(tmp_path):
    folder, away = tmp_path / "state", tmp_path / "away"
    with closing(Outbox(folder, 10)) as earlier:
        earlier.add([event(appearance="old")])
    folder.rename(away)
    folder.touch()
    outbox = Outbox(folder, 10)
    outbox.add([event(appearance="fresh")])
    assert outbox.disk_error
    folder.unlink()
    away.rename(folder)
    outbox.forget(before=0)
    assert sorted(contents(outbox, "id")) == ["fresh", "old"]
    assert contents(reopened(outbox, folder), "id") == ["old", "fresh"]


def test_a_write_torn_by_a_power_cut_leaves_the_writes_before_it(tmp_path):
    outbox, sizes = Outbox(tmp_path, 10), []
    for _ in range(3):
        outbox.add([event()])
        sizes.append((tmp_path / "outbox.sqlite-wal").stat().st_size)
    for length in range(sizes[0], sizes[-1] + 1, 1030):
        copy = tmp_path / str(length)
        copy.mkdir()
        (copy / "outbox.sqlite").write_bytes((tmp_path / "outbox.sqlite").read_bytes())
        (copy / "outbox.sqlite-wal").write_bytes((tmp_path / "outbox.sqlite-wal").read_bytes()[:length])
        with closing(Outbox(copy, 10)) as survivor:
            survivor.add([event()])
            assert contents(survivor, "seq") == list(range(1, sum(size <= length for size in sizes) + 2))


def test_a_damaged_file_is_set_aside_and_the_epoch_changes(tmp_path):
    with closing(Outbox(tmp_path, 10)) as earlier:
        earlier.add([event()])
    (tmp_path / "outbox.sqlite").write_bytes(b"\xff" * 5000)
    outbox = Outbox(tmp_path, 10)
    outbox.add([event()])
    assert contents(outbox, "epoch") != contents(earlier, "epoch")
    assert outbox.disk_error is None
    assert (tmp_path / "outbox.damaged").exists()


def test_two_agents_cannot_share_a_folder(tmp_path):
    Outbox(tmp_path, 10).close()
    with closing(Outbox(tmp_path, 10)), pytest.raises(FalcnError, match="another agent"):
        Outbox(tmp_path, 10)


def test_a_newer_format_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "outbox.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(FalcnError, match="newer release"):
        Outbox(tmp_path, 10)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.sampled_from(["add", "add on a full disk", "forget", "restart"]), st.integers(0, 4))))
def test_it_behaves_as_a_bounded_queue_whatever_happens(steps):
    with tempfile.TemporaryDirectory() as name:
        folder, queue, seq = Path(name), [], 0
        outbox = Outbox(folder, 6)
        for step, count in steps:
            if step == "restart":
                outbox = reopened(outbox, folder)
            elif step == "forget":
                outbox.forget(before=min(outbox.first + count, outbox.end))
                queue = queue[count:]
            else:
                with full_disk() if "full" in step else nullcontext():
                    outbox.add([event()] * count)
                queue, seq = [*queue, *range(seq + 1, seq + count + 1)][-6:], seq + count
            assert contents(outbox, "seq") == queue
        outbox.close()
