import json

import pytest

from edge_agent.commands import main
from edge_agent.runtime.selection import RUNTIME_VARIABLE

STAGES = ["Cleaning", "Encoding", "Projection and routing", "Search", "Scoring labels", "The rest"]


@pytest.mark.parametrize("runtime", ["onnxruntime", "ai-edge-litert"])
def test_each_stage_is_timed(dual_model, runtime, capsys, monkeypatch):
    monkeypatch.setenv(RUNTIME_VARIABLE, "")  # the command sets it
    assert main(["bench", str(dual_model), "--frames", "3", "--size", "320x200", "--runtime", runtime, "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["runtime"], figures["width"], figures["height"]) == (runtime, 320, 200)
    assert list(figures["stages_ms"]) == STAGES
    assert min(figures["stages_ms"].values()) > 0


def test_a_classic_model_on_a_picture_of_the_users(model, gallery, capsys):
    assert main(["bench", str(model), "--frames", "1", "--picture", str(gallery / "cat" / "whole.jpg")]) == 0
    text = capsys.readouterr().out
    assert all(word in text for word in ["451x300", "Frame to answer", *STAGES])


def test_a_missing_picture_is_named(model, capsys):
    assert main(["bench", str(model), "--picture", "nowhere.jpg"]) == 1
    error = capsys.readouterr().err
    assert "nowhere.jpg" in error
    assert model.name not in error
