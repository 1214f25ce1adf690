import json

import pytest

from edge_agent.camera_settings import CameraSettings
from edge_agent.errors import FalcnError
from edge_agent.protocol.commands import Configure, RefusedError
from edge_agent.updates.settings import SettingsStore
from tests.support.cameras import WebCamera, jpeg
from tests.support.fleet import device
from tests.support.waiting import wait_until
from trainer.fleet.configuring import parse_edit

DOOR, YARD = CameraSettings(0, "door", zones={"step": (0, 0, 0.5, 1)}), CameraSettings(1, "yard")


def apply(store, *changes, token=None, **options):
    command = Configure(token or f"{changes}{options}", edits=list(map(parse_edit, changes)), **options)
    return store.apply(command, ["cat", "oat milk 1.5"])


def test_changes_last_and_are_undone_one_by_one(tmp_path):
    store = SettingsStore(tmp_path, [DOOR, YARD])
    apply(store, "threshold=0.7", "flip = vertical", 'thresholds."oat milk 1.5"=0.9')
    apply(store, "zones.gate=[0.5, 0, 1, 1]", "zones.step=", camera="door")
    door, yard = SettingsStore(tmp_path, [DOOR, YARD]).cameras.values()
    assert (door.zones, yard.zones, yard.flip) == ({"gate": (0.5, 0, 1, 1)}, {}, "vertical")
    assert [door.threshold_of(label) for label in ("cat", "oat milk 1.5")] == [0.7, 0.9]
    for _ in range(2):  # as after a broken connection
        apply(store, undo=True, token="first")
    assert (store.cameras["door"].zones, store.cameras["door"].threshold) == (DOOR.zones, 0.7)
    apply(store, undo=True, token="second")
    assert [*store.cameras.values()] == [DOOR, YARD]
    with pytest.raises(RefusedError, match="no change to undo"):
        apply(store, undo=True, token="third")


def test_the_file_counts_again_when_asked_to_or_edited(tmp_path):
    apply(store := SettingsStore(tmp_path, [YARD]), "threshold=0.7", "rotate=90", "fps=2")
    assert apply(store, "fps=")["yard"]["fps"] is None
    for threshold in (0.6, 0.5):
        (store := SettingsStore(tmp_path, [CameraSettings(1, "yard", threshold=threshold)])).forget_superseded()
        assert (store.cameras["yard"].threshold, store.cameras["yard"].rotate) == (threshold, 90)


def test_a_change_that_no_longer_fits_the_file_takes_no_other_with_it(tmp_path):
    apply(SettingsStore(tmp_path, [YARD]), "threshold=0.4", "rotate=90")
    yard = apply(SettingsStore(tmp_path, [CameraSettings(1, "yard", leave_threshold=0.45)]), "grace=3")["yard"]
    assert (yard["threshold"], yard["rotate"], yard["grace"]) == (0.5, 90, 3)


def test_a_damaged_record_is_kept_and_does_not_stop_the_agent(tmp_path):
    (tmp_path / "settings.json").write_text("{")
    assert apply(SettingsStore(tmp_path, [YARD]), "rotate=90")["yard"]["rotate"] == 90
    assert (tmp_path / "settings.json.damaged").read_text() == "{"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("source='other.mp4'", "cannot be changed from afar"),
        ("snapshots=true", "cannot be changed from afar"),
        ("threshold=70", "threshold"),
        ("threshold=nan", "threshold"),
        ("threshold=0,7", "write a number as 0.7"),
        (f"fps={10**30}", "write a number"),
        ("threshold", "write KEY=VALUE"),
        ("threshold.cat=0.7", "has no entries"),
        ("thresholds=0.7", "is a table"),
        ("thresholds.Cat=0.7", "did you mean 'cat'"),
        ("leave_threshold=0.9", "must not be above"),
        ("zones.gate=[0, 0, 640, 480]", "in fractions"),
        ("zones.gate=", "has no `gate`"),
        (f"zones.{'x' * 40_000}=[0, 0, 1, 1]", "over the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_change_is_refused_with_all_that_came_with_it(tmp_path, change, cause):
    store = SettingsStore(tmp_path, [DOOR])
    with pytest.raises(FalcnError, match=cause):
        apply(store, "rotate=90", change)
    assert (store.cameras["door"], list(tmp_path.iterdir())) == (DOOR, [])


def test_a_zone_that_is_taken_out_ends_its_appearance(tmp_path, broker, subscriber, model, key, sights, falcn):
    zones = {"a": (0, 0, 1, 1), "b": (0, 0, 1, 1)}
    with WebCamera(sights["cat"]) as camera:
        cameras = [CameraSettings(f"{camera.url}/stream", zones=zones)]
        with device(tmp_path, broker.url, model=str(model), trust=[key.pub], cameras=cameras):
            wait_until(lambda: len(subscriber.story()) == 2)
            assert falcn("configure", "--broker", broker.url, "--all", "--key", key.path, "zones.b=")[0] == 0
            wait_until(lambda: [event["zone"] for event in subscriber.events() if event["type"] == "end"] == ["b"])


def test_a_device_follows_at_once_and_says_what_is_in_force(tmp_path, broker, subscriber, model, key, sights, falcn):
    line = ("configure", "--broker", broker.url, "--device", "shop", "--key", key.path)
    with device(tmp_path, broker.url, source="mqtt:pictures", model=str(model), trust=[key.pub]):
        status, output, _ = falcn(*line, "thresholds.cat=0.99999999", "zones.all=[0, 0, 1, 1]")
        assert (status, "thresholds.cat=0.99999999" in output.split()) == (0, True)
        for label in ("cat", "coffee"):
            subscriber.publish("pictures", jpeg(sights[label]))
        wait_until(lambda: len(subscriber.events()) == 2)
        assert {(event["label"], event["zone"]) for event in subscriber.events()} == {("coffee", "all")}
        wait_until(lambda: subscriber.latest("falcn/shop/status")["cameras"]["camera"]["settings"]["zones"])
        assert json.loads(falcn(*line, "--undo", "--json")[1])["settings"]["camera"]["thresholds"] == {}
        subscriber.publish("pictures", jpeg(sights["cat"]))
        wait_until(lambda: subscriber.story()[2:] == [("new", "cat"), ("end", "cat")])
        status, _, errors = falcn(*line, "--camera", "roof")
        assert (status, errors.splitlines()[-1]) == (1, "falcn: shop: it has no camera `roof`: it has camera")
