"""Whatever befalls a device, it ends on a working model, and never touches a file that it did not make."""

import itertools
import random
import shutil
import sys
import threading
from contextlib import closing, contextmanager, suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge_agent.delivery.outbox import Outbox
from edge_agent.errors import FalcnError
from edge_agent.history.samples import SampleBuffer
from edge_agent.reserve import Reserve
from edge_agent.storage import remove_drafts
from edge_agent.updates import manager
from edge_agent.updates.identity import DeviceIdentity
from edge_agent.updates.manager import ModelManager
from tests.support.events import event
from tests.support.fleet import edition, model_id, offer_of

THEIRS = ("notes.txt", "device.key", "models/download", "models/202701061200.falcn", "album/holiday.picture")
ACTIONS = ("push", "push", "roll back", "restart", "change the file", "fill the disk", "free the disk", "damage")
STEPS = st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 999), st.none() | st.integers(0, 24)), max_size=14)


class Killed(BaseException):
    pass


_fuse = threading.local()


def _burn(name, arguments):
    """From the chosen change to the disk on, every one fails: a killed process cleans nothing up."""
    writes = name == "open" and isinstance(arguments[1], str) and set("wa+") & set(arguments[1])
    if getattr(_fuse, "left", None) is not None and (
        writes or name in ("os.rename", "os.remove", "os.utime", "os.truncate")
    ):
        _fuse.left -= 1
        if _fuse.left < 0:
            raise Killed


@pytest.fixture(scope="module", autouse=True)
def _hook():
    sys.addaudithook(_burn)


@contextmanager
def killed_after(changes):
    _fuse.left = changes
    try:
        yield
    finally:
        _fuse.left = None


@pytest.fixture(scope="module")
def editions(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("editions")
    return [edition(model, folder / f"{number}.falcn", str(number)) for number in range(6)]


class Device:
    """The parts of an agent that use its state folder, which is also the user's project folder."""

    def __init__(self, disk, editions):
        self.disk, self.editions, self.damaged = disk, editions, False
        self.state, self.configured = disk.folder / "project", disk.folder / "project/models/shop.falcn"
        models = {"models/shop.falcn": editions[0], f"models/{model_id(editions[-1])}.falcn": editions[-1]}
        self.theirs = dict.fromkeys(THEIRS, b"mine") | {name: path.read_bytes() for name, path in models.items()}
        disk.free()
        shutil.rmtree(self.state, ignore_errors=True)
        for name, data in self.theirs.items():
            (self.state / name).parent.mkdir(parents=True, exist_ok=True)
            (self.state / name).write_bytes(data)
        self.start()

    def start(self):
        outbox = Outbox.__new__(Outbox)
        try:
            outbox.__init__(self.state, 100)
            outbox.add([event("new")])
        finally:
            outbox._database.close()  # even a kill gives up the lock
        Reserve(self.state).refill()
        remove_drafts(self.state)
        SampleBuffer(self.state, 0)
        self.models = ModelManager(self.state, self.configured)
        self.models.start()
        self.models.back_up()
        with suppress(OSError):
            DeviceIdentity(self.state).load()

    def befall(self, action, number):
        """What happens around the agent."""
        if action == "change the file":
            with self.configured.open("rb+") as file:
                self.theirs["models/shop.falcn"] = self.editions[number % len(self.editions)].read_bytes()
                file.write(self.theirs["models/shop.falcn"])
        elif action == "damage":
            files = (path for path in self.state.rglob("*") if path.is_file())
            ours = sorted(path for path in files if path.relative_to(self.state).as_posix() not in self.theirs)
            damage(ours[number % len(ours)], number // len(ours))
            self.damaged = True
        elif action.endswith("the disk"):
            self.disk.fill() if action == "fill the disk" else self.disk.free()

    def act(self, action, pushed):
        """What the agent then does."""
        if action == "push":
            download = self.models.expect(offer_of(pushed))
            download.write(0, pushed.read_bytes())
            self.models.install(download)
        elif action == "roll back":
            self.models.roll_back(self.models.model_id)
        elif not action.endswith("the disk"):
            self.start()


def damage(path, seed):
    """A flipped bit, an emptied file, half a file, or none."""
    data, rng, kind = bytearray(path.read_bytes()), random.Random(seed), seed % 4
    with path.open("rb+", buffering=0) as file:
        if kind == 0 and data:
            file.seek(at := rng.randrange(len(data)))
            file.write(bytes([data[at] ^ 1 << rng.randrange(8)]))
        else:
            file.truncate(len(data) // 2 * (kind == 2))
    if kind == 3:
        path.unlink()


@settings(derandomize=True, deadline=None, max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=STEPS)
def test_a_device_ends_on_a_working_model_and_spares_the_users_files(disk, editions, sights, monkeypatch, steps):
    monkeypatch.setattr(manager, "self_test_in_subprocess", lambda *_: None)
    monkeypatch.setattr(manager, "_boot_id", map(str, itertools.count()).__next__)  # kills here are power cuts
    device = Device(disk, editions)
    for action, number, fuse in steps:
        before, pushed = device.models.model_id, editions[number % len(editions)]
        device.befall(action, number)
        try:
            with killed_after(fuse):
                device.act(action, pushed)
        except Killed:
            device.start()
        except (FalcnError, OSError):
            assert (action in ("push", "roll back"), device.models.model_id) == (True, before)
        else:
            assert action != "push" or device.models.model_id == model_id(pushed)
        if not device.damaged and action not in ("roll back", "change the file"):
            assert device.models.model_id in {before, model_id(pushed) if action == "push" else before}

    running = device.models.model_id
    disk.free()
    device.start()
    assert device.damaged or device.models.model_id == running
    assert device.models.recognizer.recognize(sights["cat"]).label == "cat"
    assert {name: (device.state / name).read_bytes() for name in device.theirs} == device.theirs
    with closing(Outbox(device.state, 100)) as outbox:
        assert (outbox.disk_error, outbox.depth > 0) == (None, True)
