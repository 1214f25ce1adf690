import shutil
from pathlib import Path

from edge_agent.updates.sandbox import self_test_in_subprocess
from tests.support.fleet import model_id


def test_the_self_test_imports_nothing_from_the_users_folders(tmp_path, model, monkeypatch):
    (tmp_path / "models").mkdir()
    shutil.copy(model, tmp_path / "models/shop.falcn")
    for folder in (tmp_path, tmp_path / "models"):
        for name in ("random", "linecache", "numpy"):
            (folder / f"{name}.py").write_text("raise SystemExit('it ran a script of the user')")
    monkeypatch.chdir(tmp_path)
    self_test_in_subprocess(Path("models/shop.falcn"), model_id(model))
