"""A damaged outbox keeps what can be read and counts the rest, and a full disk costs no `end`."""

import json
import random
import shutil
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from edge_agent.delivery.outbox import Outbox
from edge_agent.reserve import Reserve
from tests.support.events import event

DELIVERED, WAITING = 40, 200


def waiting(outbox):
    return [json.loads(outbox[position].payload) for position in range(outbox.delivered, outbox.end)]


def killed(outbox, folder, copy):
    """The folder as a kill would leave it now."""
    shutil.copytree(folder, copy)
    outbox.close()
    return copy


@pytest.fixture(scope="module")
def backlog(tmp_path_factory):
    """The state of an agent that was killed in an outage, with one appearance open."""
    outbox = Outbox(folder := tmp_path_factory.mktemp("backlog"), 1000)
    for number in range(DELIVERED + WAITING - 1):
        outbox.add([event(appearance=f"thing {number}")])
    outbox.add([event("new", "open")])
    outbox.forget(before=DELIVERED)
    return killed(outbox, folder, folder.with_name("killed"))


def recovered(folder):
    """What waits in the outbox and what it has dropped. Its disk must work again, and a restart must change nothing."""
    with closing(Outbox(folder, 1000)) as outbox:
        outbox.add([event(appearance="after")])
        outbox.close()  # a first failure to write is tried again now
        found = waiting(outbox), outbox.dropped
    with closing(Outbox(folder, 1000)) as again:
        assert (waiting(again), again.dropped, again.disk_error) == (*found, None)
    *events, end, after = found[0]
    assert [(e["type"], e["id"]) for e in (end, after)] == [("end", "open"), ("end", "after")]
    return [event for event in events if event["seq"] > DELIVERED], found[1]


def damage(folder, name, change):
    data = bytearray((folder / name).read_bytes())
    change(data)
    (folder / name).write_bytes(data)


def overwrite(start, new):
    return lambda data: data.__setitem__(slice(start, start + len(new)), new)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: overwrite(data.index(b"camera/match", 50_000), b"\xff")(data),
        overwrite(60, b"\0\0\0\x41"),
        overwrite(60, b"\0\0\0\0"),
        overwrite(18, b"\x42"),
        overwrite(0, bytes(4096)),
        lambda data: overwrite(data.index(b"CREATE TABLE letters"), b"CREATE TABLE lettres")(data),
    ],
    ids=["a topic", "a higher version", "no version", "read-only", "the first page", "the schema"],
)
def test_damage_that_spares_the_events_loses_none(backlog, tmp_path, change):
    shutil.copytree(backlog, folder := tmp_path / "state")
    Outbox(folder, 1000)._database.close()  # folds the log into the file, and adds the open appearance's end
    damage(folder, "outbox.sqlite", change)
    events, dropped = recovered(folder)
    assert ([event["seq"] for event in events], dropped) == (list(range(DELIVERED + 1, DELIVERED + WAITING + 1)), 0)
    assert {event["camera"] for event in events} == {"camera"}


def test_an_outbox_that_is_gone_is_counted(backlog, tmp_path):
    shutil.copytree(backlog, folder := tmp_path / "state")
    (folder / "outbox.sqlite").write_bytes(b"")
    (folder / "outbox.sqlite-wal").unlink()
    assert recovered(folder) == ([], WAITING)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from(["outbox.sqlite", "outbox.sqlite-wal"]), st.floats(0, 1), st.sampled_from([1, 50, 4096, None]))
def test_every_event_is_saved_or_counted(backlog, tmp_path_factory, name, place, length):
    shutil.copytree(backlog, folder := tmp_path_factory.mktemp("damage") / "state")
    start = int(place * ((folder / name).stat().st_size - 1))
    cut_short = lambda data: data.__delitem__(slice(start, None))  # noqa: E731
    damage(folder, name, overwrite(start, random.Random(start).randbytes(length)) if length else cut_short)
    events, dropped = recovered(folder)
    numbers = [event["seq"] for event in events]
    assert (numbers, len(events) + dropped) == (sorted(set(numbers)), WAITING)
    assert dropped <= (10 if length else WAITING)


def test_a_long_event_is_saved_too(tmp_path):
    with closing(Outbox(tmp_path, 10)) as outbox:
        outbox.add([event(), replace(event(), details={"story": "x" * 20_000})])
    damage(tmp_path, "outbox.sqlite", lambda data: overwrite(data.index(b"camera/match"), b"\xff")(data))
    with closing(Outbox(tmp_path, 10)) as outbox:
        assert ([len(event["details"]) for event in waiting(outbox)], outbox.dropped) == ([0, 1], 0)


def test_a_full_disk_still_takes_events_and_then_at_least_their_ends(disk, tmp_path):
    outbox = Outbox(folder := disk.folder / "state", 100_000)
    Reserve(folder).refill()
    while not outbox.disk_error:
        disk.fill()
        outbox.add([event()] * 20)
    assert outbox.depth > 1000
    outbox.add([event("new", "open")])
    unsaved = len(outbox._unsaved)
    with closing(Outbox(killed(outbox, folder, tmp_path / "killed"), 100_000)) as restarted:
        assert (restarted.depth, restarted.dropped) == (outbox.depth - unsaved + 1, unsaved)
        assert [waiting(restarted)[-1][key] for key in ("type", "id")] == ["end", "open"]


def test_a_backlog_that_has_used_up_the_reserve_drains(disk):
    outbox = Outbox(folder := disk.folder / "state", 100_000)
    Reserve(folder).refill()
    disk.fill()
    while not outbox.disk_error:
        outbox.add([event()] * 20)
    outbox.forget(before=outbox.end)
    outbox.close()
    assert outbox.disk_error is None
    with closing(Outbox(folder, 100)) as restarted:
        disk.fill()
        restarted.add([event()])
        assert (restarted.depth, restarted.disk_error) == (1, None)
