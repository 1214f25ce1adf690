"""Which model runs after pushes, restarts, power cuts and damage. The self-test is left out."""

import shutil
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from edge_agent.errors import ModelError
from edge_agent.modelfile.archive import open_model
from edge_agent.protocol.commands import RefusedError
from edge_agent.reserve import Reserve
from edge_agent.updates import manager as module
from edge_agent.updates.manager import TRIAL_SECONDS, ModelManager
from tests.support.fleet import edition, model_id, offer_of


@pytest.fixture(autouse=True)
def _no_self_test(monkeypatch):
    monkeypatch.setattr(module, "self_test_in_subprocess", lambda *_: None)


def started(folder, configured):
    models = ModelManager(folder, configured)
    models.start()
    models.back_up()
    return models


def install(models, path):
    download = models.expect(offer_of(path))
    download.write(0, path.read_bytes())
    models.install(download)
    return models


def test_a_restart_keeps_the_pushed_model_until_the_configured_file_changes(tmp_path, model, successor):
    configured = tmp_path / "shop.falcn"
    shutil.copy(model, configured)
    models = started(tmp_path, configured)
    edition(model, configured, "changed before the push")
    install(models, successor).close()
    configured.touch()
    assert started(tmp_path, configured).model_id == model_id(successor)
    configured.unlink()
    assert started(tmp_path, configured).model_id == model_id(successor)
    shutil.copy(model, configured)
    assert started(tmp_path, configured).model_id == model_id(model)


def test_rollback_goes_back_through_the_kept_models_once_for_each_command(tmp_path, model):
    models, editions = started(tmp_path, model), [edition(model, tmp_path / name, name) for name in "abcde"]
    for path in editions:
        install(models, path)
    assert len(list(tmp_path.glob("models/*.falcn"))) == 4
    for expected in editions[3:0:-1]:
        leave = models.model_id
        models.roll_back(leave)
        models.roll_back(leave)
        assert models.model_id == model_id(expected)
    with pytest.raises(RefusedError, match="no earlier model"):
        models.roll_back(models.model_id)
    assert started(tmp_path, model).model_id == model_id(editions[1])


def test_rollback_steps_past_a_damaged_model_but_never_leaves_the_last_good_one(tmp_path, model):
    models, editions = started(tmp_path, model), [edition(model, tmp_path / name, name) for name in "abc"]
    for path in editions:
        install(models, path)
    for damaged in (model, editions[1]):
        (tmp_path / "models" / f"{model_id(damaged)}.falcn").write_bytes(b"rot")
    models.roll_back(models.model_id)
    assert (models.model_id, models.setback.model) == (model_id(editions[0]), model_id(editions[1]))
    with pytest.raises(RefusedError, match="no earlier model that is undamaged"):
        models.roll_back(models.model_id)
    assert models.model_id == started(tmp_path, model).model_id == model_id(editions[0])


def test_rollback_finds_the_configured_model_after_training_over_its_file(tmp_path, model, successor):
    configured = shutil.copy(model, tmp_path / "shop.falcn")
    models = started(tmp_path, configured)
    install(models, shutil.copy(successor, configured)).roll_back(model_id(successor))
    assert models.model_id == started(tmp_path, configured).model_id == model_id(model)


@pytest.mark.parametrize("ending", ["stop", "power cut", "crash after the trial"])
def test_only_crashes_on_trial_count_against_a_model(tmp_path, model, successor, monkeypatch, ending):
    models = install(started(tmp_path, model), successor)
    for turn in range(5):
        if ending == "stop":
            models.close()
        elif ending == "power cut":
            monkeypatch.setattr(module, "_boot_id", lambda turn=turn: f"boot {turn}")
        elif turn == 0:
            models.credit(TRIAL_SECONDS)
            assert not models.blame(models.recognizer, ValueError())
        models = started(tmp_path, model)
    assert (models.model_id, models.setback) == (model_id(successor), None)


def test_a_pushed_model_that_rots_on_disk_gives_way(tmp_path, model, successor):
    install(started(tmp_path, model), successor).close()
    stored = tmp_path / "models" / f"{model_id(successor)}.falcn"
    stored.write_bytes(stored.read_bytes()[:5000])
    models = started(tmp_path, model)
    assert models.model_id == model_id(model)
    assert "does not load" in models.setback.reason
    assert install(models, successor).setback is None


def test_a_first_model_that_fails_leaves_the_device_waiting(tmp_path, successor):
    models = install(started(tmp_path, None), successor)
    with pytest.raises(RefusedError, match="no earlier model"):
        models.roll_back(models.model_id)
    assert models.blame(models.recognizer, ValueError())
    assert models.recognizer is None


def test_a_damaged_ledger_leaves_the_configured_model_and_a_missing_model_is_an_error(tmp_path, model):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/ledger.json").write_bytes(b"\xff\0")
    assert started(tmp_path, model).model_id == model_id(model)
    with pytest.raises(ModelError, match="typo"):
        started(tmp_path, tmp_path / "typo.falcn")


def test_a_changed_file_that_does_not_load_leaves_the_pushed_model(tmp_path, model, successor):
    configured = shutil.copy(model, tmp_path / "shop.falcn")
    install(started(tmp_path, configured), successor).close()
    with open_model(edition(model, configured, "changed")) as file:
        index = file.read("index")
    configured.write_bytes(configured.read_bytes().replace(index, bytes(len(index))))
    assert started(tmp_path, configured).model_id == model_id(successor)


def test_a_stop_while_the_model_loads_is_no_crash(tmp_path, model, successor, monkeypatch):
    install(started(tmp_path, model), successor).close()
    with monkeypatch.context() as patch:
        patch.setattr(module.Recognizer, "load", lambda *_, **__: sys.exit(0))
        with pytest.raises(SystemExit):
            started(tmp_path, model)
    assert started(tmp_path, model).crashes == 0


def test_the_users_files_in_the_models_folder_are_never_touched(tmp_path, model, successor):
    (folder := tmp_path / "models").mkdir()
    archived = edition(model, tmp_path / "archived", "archived")
    theirs = {name: model.read_bytes() for name in ("shop.falcn", "202701061200.falcn", "download", "notes.txt")}
    theirs[f"{model_id(archived)}.falcn"] = archived.read_bytes()
    for name, data in theirs.items():
        (folder / name).write_bytes(data)
    models = install(started(tmp_path, folder / "shop.falcn"), archived)
    for name in "abcde":
        install(models, edition(model, tmp_path / name, name))
    models.roll_back(models.model_id)
    assert {name: (folder / name).read_bytes() for name in theirs} == theirs


@pytest.mark.parametrize("text", ['{"accounts": [1]}', "{}"])
def test_the_users_own_ledger_stays_until_a_push_needs_its_name(tmp_path, model, successor, text):
    (ledger := tmp_path / "models/ledger.json").parent.mkdir()
    ledger.write_text(text)
    started(tmp_path, model).close()
    models = started(tmp_path, model)
    assert (ledger.read_text(), models.error) == (text, None)
    install(models, successor).close()
    assert [path.read_text() for path in ledger.parent.glob("ledger.json.*")] == [text]
    assert started(tmp_path, model).model_id == model_id(successor)


def test_a_changed_file_displaces_the_pushed_model_openly_and_rollback_returns(tmp_path, model, successor):
    configured = Path(shutil.copy(model, tmp_path / "shop.falcn"))
    install(started(tmp_path, configured), successor).close()
    for mark in "abcde":
        edition(model, configured, mark)
        for _ in range(2):
            models = started(tmp_path, configured)
            assert (models.model_id, models.displaced) == (model_id(configured), model_id(successor))
    models.roll_back(models.model_id)
    for after in (models, started(tmp_path, configured)):
        assert (after.model_id, after.displaced) == (model_id(successor), None)


@pytest.mark.parametrize("failure", [MemoryError(), RuntimeError("std::bad_alloc"), OSError(24, "Too many open files")])
def test_a_model_that_fails_to_load_once_comes_back_by_itself(tmp_path, model, successor, monkeypatch, failure):
    install(started(tmp_path, model), successor).close()
    monkeypatch.setattr(module, "_FIRST_RETRY_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(module.Recognizer, "__init__", Mock(side_effect=failure))
        for _ in range(5):
            models = started(tmp_path, model)
            assert (models.model_id, models.setback.model) == (None, model_id(successor))
    models.retry()
    assert (models.model_id, models.setback) == (model_id(successor), None)
    assert started(tmp_path, model).model_id == model_id(successor)


def die_while_loading(state, model, monkeypatch, times):
    with monkeypatch.context() as patch:
        patch.setattr(module.Recognizer, "load", Mock(side_effect=SystemExit))
        patch.setattr(ModelManager, "close", lambda _: None)  # as a kill would
        for _ in range(times):
            with pytest.raises(SystemExit):
                started(state, model)


def test_being_killed_while_loading_or_short_of_memory_on_a_frame_gives_nothing_up(
    tmp_path, model, successor, monkeypatch
):
    install(started(tmp_path, model), successor).close()
    die_while_loading(tmp_path, model, monkeypatch, times=3)
    assert started(tmp_path, model).model_id == model_id(model)
    models = started(tmp_path, model)
    assert models.model_id == model_id(successor)
    assert models.blame(models.recognizer, MemoryError())
    assert (models.model_id, started(tmp_path, model).model_id) == (model_id(model), model_id(successor))


def test_deaths_while_loading_do_not_add_to_those_after_it(tmp_path, model, successor, monkeypatch):
    install(started(tmp_path, model), successor).close()
    for crashes in range(3):
        die_while_loading(tmp_path, model, monkeypatch, times=2)
        models = started(tmp_path, model)
        assert (models.model_id, models.crashes) == (model_id(successor), crashes)
    assert started(tmp_path, model).setback.reason == "the agent crashed 3 times with it"


@pytest.mark.parametrize("text", [b"", b"{}", b'{"pushed": []}', b"\0" * 200, b'{"qushed": []}', b"[" * 5000, None])
def test_a_lost_ledger_is_rebuilt_and_said_to_be(tmp_path, model, successor, text):
    latest = edition(model, tmp_path / "latest", "latest")
    install(install(started(tmp_path, model), successor), latest).close()
    ledger = tmp_path / "models/ledger.json"
    ledger.unlink() if text is None else ledger.write_bytes(text)
    models = started(tmp_path, model)
    assert (models.model_id, "rebuilt" in models.error) == (model_id(latest), True)
    for earlier in (successor, model):
        models.roll_back(models.model_id)
        assert models.model_id == model_id(earlier)


def test_rollback_works_on_a_full_disk_and_gives_its_room_to_the_next_push(disk, tmp_path, model):
    first, second = (edition(model, tmp_path / name, name, ballast=name.encode() * 8_000_000) for name in "ab")
    (state := disk.folder / "state").mkdir()
    Reserve(state).refill()
    models = install(started(state, model), first)
    disk.fill()
    models.roll_back(models.model_id)
    assert started(state, model).model_id == model_id(model)
    disk.free()
    assert install(models, second).model_id == model_id(second)
