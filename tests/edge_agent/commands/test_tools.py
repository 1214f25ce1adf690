"""init, doctor and snapshot."""

import json

import cv2
import numpy as np
import pytest

from edge_agent.commands import main
from edge_agent.service.config_file import read_config
from tests.support.servers import Mosquitto


def test_init_writes_a_private_working_file_and_never_over_another(tmp_path, capsys):
    path = tmp_path / "agent.toml"
    assert main(["init", str(path)]) == 0
    assert read_config(path).cameras[0].source == 0
    assert path.stat().st_mode & 0o077 == 0
    path.write_text("mine")
    assert main(["init", str(path)]) == 1
    assert path.read_text() == "mine"
    assert "exists already" in capsys.readouterr().err


def doctor(capsys, *flags):
    status = main(["doctor", *map(str, flags)])
    return status, capsys.readouterr().out.splitlines()


def test_the_doctor_passes_a_sound_device(tmp_path, broker, model, sights, capsys):
    cv2.imwrite(str(tmp_path / "a.png"), sights.nothing)
    state = tmp_path / "state"
    status, lines = doctor(capsys, "--model", model, "--camera", tmp_path, "--broker", broker.url, "--state", state)
    assert (status, [line.split()[0] for line in lines]) == (0, ["ok"] * 5)
    assert not state.exists()


def test_the_doctor_finds_every_fault_in_one_go(tmp_path, capsys):
    junk = tmp_path / "junk"
    junk.write_text("topic read #\n")
    with Mosquitto(tmp_path, f"acl_file {junk}") as broker:
        flags = "--model", junk, "--camera", junk, "--broker", broker.url, "--state", junk, "--device", "shop"
        status, lines = doctor(capsys, *flags)
    assert status == 1
    remedies = ["copy it here", "another --state", "write to falcn/shop/#", "not a video"]
    assert all(line.startswith("FAIL") and remedy in line for line, remedy in zip(lines[1:], remedies, strict=True))
    assert "nothing listens there" in doctor(capsys, *flags)[1][3]


def test_a_snapshot_shows_each_zones_candidates(tmp_path, model, sights, capsys):
    label = sights.labels[0]
    view = np.hstack([sights[label], sights.nothing])
    cv2.imwrite(str(tmp_path / "view.png"), view)
    config = tmp_path / "agent.toml"
    config.write_text('[[camera]]\nsource = "view.png"\nzones = {left = [0, 0, 0.5, 1], right = [0.5, 0, 1, 1]}')
    flags = ["snapshot", "--config", str(config), "--model", str(model), "-o", str(tmp_path / "out.png")]
    assert main(flags) == 0
    told = capsys.readouterr().out
    assert f"left: match: {label}" in told
    assert "right: no match" in told
    assert 0 < np.mean(cv2.imread(str(tmp_path / "out.png")) != view) < 0.5
    assert main([*flags, "--plain"]) == 0
    assert np.array_equal(cv2.imread(str(tmp_path / "out.png")), view)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_snapshot_replaces_only_an_annotated_one(tmp_path, model, capsys, suffix):
    def snapshot(shade, *flags):
        cv2.imwrite(str(view := tmp_path / "view.png"), np.full((60, 80, 3), shade, np.uint8))
        assert main(["snapshot", "--camera", str(view), "--model", str(model), "-o", str(photo), *flags]) == 0
        return capsys.readouterr().out

    cv2.imwrite(str(photo := tmp_path / f"out{suffix}"), np.full((60, 80, 3), 10, np.uint8))
    assert f"out (2){suffix}: 80x60" in snapshot(50, "--plain")
    assert json.loads(snapshot(90, "--plain", "--json"))["file"].endswith(f"out (3){suffix}")
    for shade in (130, 170):
        assert f"out (4){suffix}: 80x60" in snapshot(shade)
    shades = [np.median(cv2.imread(str(path))[40:]) for path in sorted(tmp_path.glob("out*"))]
    assert shades == pytest.approx([50, 90, 170, 10], abs=3)


def test_a_snapshot_needs_no_model_and_outlives_a_broken_camera(tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "view.png"), np.zeros((20, 30, 3), np.uint8))
    cameras = ["--camera", "missing.mp4", "--camera", str(tmp_path / "view.png")]
    assert main(["snapshot", *cameras, "--rotate", "90", "-o", str(tmp_path / "out.jpg")]) == 1
    assert cv2.imread(str(tmp_path / "out-camera2.jpg")).shape == (30, 20, 3)
    assert "missing.mp4" in capsys.readouterr().err


def test_the_doctor_does_not_blame_the_file_for_a_missing_runtime(tmp_path, broker, lite_model, capsys, monkeypatch):
    monkeypatch.setenv("FALCN_RUNTIME", "onnxruntime")
    _, lines = doctor(capsys, "--model", lite_model, "--camera", tmp_path, "--broker", broker.url, "--state", tmp_path)
    assert lines[1].endswith("train with `--runtime both`")
