"""What the Python page promises of every public function."""

import importlib.metadata
import json
import subprocess
import sys
import textwrap

import cv2
import pytest

import edge_agent
import trainer
from trainer.evaluation import evaluate
from trainer.export import export
from trainer.fleet import generate_key, read_key
from trainer.gallery import samples
from trainer.teaching.enrolling import enroll, forget
from trainer.training import Settings, train


def test_both_packages_know_their_version():
    assert edge_agent.__version__ == trainer.__version__ == importlib.metadata.version("falcn")


def test_paths_may_be_strings(gallery, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    things = {"others/moon.jpg": "the moon", "new/text.jpg": "handwriting", "test/cat/1.jpg": "cat"}
    for name, thing in things.items():
        (tmp_path / name).parent.mkdir(parents=True)
        cv2.imwrite(name, samples.photograph(thing)[10:-10, 20:])
    (tmp_path / "prices.csv").write_text("label,price\ncat,3\n")
    settings = Settings(encoders=["classic"], strangers="others", labels="prices.csv", weights="new", keypoints="never")
    assert train(str(gallery), "shop.falcn", settings).labels == 5
    evaluation = evaluate("shop.falcn", "test", strangers="new", html="page.html")
    assert (evaluation.report.clean.named, evaluation.strangers, (tmp_path / "page.html").is_file()) == (1, 1, True)
    assert [file.name for file in export("shop.falcn", "out").files] == ["model.onnx", "model.json", "labels.txt"]
    (tmp_path / "photos").mkdir()
    assert enroll("shop.falcn", "text", "new", gallery="photos") == 1
    assert forget("shop.falcn", "text", gallery="photos") == (1, 1)
    assert generate_key("key").fingerprint == read_key("key").fingerprint


def test_library_calls_leave_the_process_as_it_was(gallery, tmp_path):
    program = """
        import os, pathlib, sys, warnings
        import cv2, faiss, threadpoolctl
        from PIL import Image
        from trainer.demo.clip import write_clip
        from trainer.evaluation import evaluate
        from trainer.export import export
        from trainer.teaching.enrolling import enroll
        from trainer.training import Settings, train

        def settings():
            pools = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
            opencv = cv2.getNumThreads(), getattr(cv2.utils, "logging", cv2).getLogLevel()
            others = faiss.omp_get_max_threads(), dict(os.environ), Image.MAX_IMAGE_PIXELS, [*warnings.filters]
            return pools, opencv, *others

        cv2.setNumThreads(3)
        pathlib.Path("test/cat").mkdir(parents=True)
        write_clip(pathlib.Path("clip.avi"), ["the moon"])
        cv2.imwrite("test/cat/1.jpg", cv2.imread(sys.argv[1] + "/cat/whole.jpg")[20:, 30:])
        before = settings()
        train(sys.argv[1], "shop.falcn", Settings(encoders=["classic"]))
        enroll("shop.falcn", "moon", "clip.avi")
        evaluate("shop.falcn", "test")
        export("shop.falcn", "out")
        assert settings() == before, [pair for pair in zip(before, settings()) if pair[0] != pair[1]]
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(program), gallery], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("train {gallery} -o new.falcn --encoder classic", "clean"),
        ("enroll shop.falcn moon moon.jpg", "photos"),
        ("forget shop.falcn cat", "trashed"),
        ("export shop.falcn -o out", "files"),
        ("convert shop.falcn --runtime both", "bytes"),
        ("keygen -o key", "fingerprint"),
        ("segment moon.jpg -o regions.png", "regions"),
        ("inspect moon.jpg", "stages"),
    ],
)
def test_a_command_reports_as_json(line, key, gallery, model, falcn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.falcn").write_bytes(model.read_bytes())
    cv2.imwrite("moon.jpg", samples.photograph("the moon")[:200, :200])
    status, output, _ = falcn(*line.format(gallery=gallery).split(), "--json")
    assert (status, key in json.loads(output)) == (0, True)
