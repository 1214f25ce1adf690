"""The examples on the pages about the papers' methods."""

import json
from pathlib import Path

import onnx
import pytest

from tests.support.networks import small_network
from tests.test_manual import ROOT, blocks, commands, desk  # noqa: F401 - `desk` is a fixture
from trainer.graphs.encoders.importing import Levels

pytestmark = pytest.mark.usefixtures("desk")


def run_example(page):
    (program,), names = blocks(ROOT / "docs" / page, "python"), {}
    exec(program, names)
    return names


def test_the_feedback_page_runs():
    hits = run_example("feedback.md")["hits"]
    (saved,) = (json.loads(path.read_text()) for path in Path("photos/.falcn/feedback").iterdir())
    judged = {*saved["relevant"], *saved["irrelevant"]}
    assert (len(judged), hits[0].label) == (2, "cat")
    assert judged.isdisjoint(hit.image for hit in hits)


def test_the_segmenting_page_runs(falcn):
    assert run_example("segmenting.md")["regions"].max() == 3
    (command,) = commands(*blocks(ROOT / "docs/segmenting.md", "sh"))
    assert "regions: 4" in falcn(*command[1:])[1]


def test_the_encoders_page_runs():
    onnx.save(small_network(), "my-network.onnx")
    run_example("encoders.md")
    assert Levels.stated_in(onnx.load("my-network.onnx")) == Levels([0.5] * 3, [0.5] * 3)


def test_the_paper_page_runs():
    assert [output.name for output in run_example("paper.md")["graph"].graph.output] == ["label", "evidence"]
