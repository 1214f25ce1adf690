import json
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from onnx.helper import make_tensor_value_info

from edge_agent import FalcnError, Recognizer
from edge_agent.encoders.built_in import BUILT_IN
from edge_agent.modelfile.archive import open_model
from edge_agent.pictures.cleaning import clean
from edge_agent.recognition.voting import majority_vote
from edge_agent.runtime import load_graph
from tests.support.networks import small_network
from trainer.export import export
from trainer.export.voting import write_majority_vote
from trainer.gallery import samples
from trainer.graph_builder import GraphBuilder
from trainer.graphs.tflite.lowering import to_tflite
from trainer.teaching.enrolling import enroll, forget
from trainer.training import Settings, train

FORMATS = ("onnx", "tflite")
FRAMES = [samples.photograph(thing) for thing in samples.TAUGHT | samples.UNTAUGHT]
PAGE = Path(__file__).parents[3] / "docs" / "export.md"


def outputs_of(folder, wanted):
    """The exported graph's outputs for each of `FRAMES`."""
    graph = load_graph((folder / f"model.{wanted}").read_bytes())
    inputs = json.loads((folder / "model.json").read_text())["inputs"]

    def feed(frame, name, shape, **_):
        code = BUILT_IN.get(name.removeprefix("features_"))
        return code.encode(clean(frame, code.size))[None] if code else clean(frame, shape[1])[None]

    return [[row[0] for row in graph(**{each["name"]: feed(frame, **each) for each in inputs})] for frame in FRAMES]


def assert_answers_like_the_agent(model, folder, formats=FORMATS):
    recognizer = Recognizer.load(model)
    results = [recognizer.recognize(frame) for frame in FRAMES]
    assert {result.label is None for result in results} == {True, False}
    for wanted in formats:
        export(model, folder, wanted)
        names = [*(folder / "labels.txt").read_text().splitlines(), None]
        for outputs, result, frame in zip(outputs_of(folder, wanted), results, FRAMES, strict=True):
            label, score, candidates, scores, embedding, memberships, cluster = outputs
            assert (names[label], cluster, memberships.argmax()) == (result.label, result.cluster, result.cluster)
            assert score == scores[0] == pytest.approx(result.score, abs=0.002)
            found = {names[number]: value for number, value in zip(candidates, scores, strict=True)}
            assert [found[each.label] for each in result.candidates] == pytest.approx(
                [each.score for each in result.candidates], abs=0.002
            )
            assert embedding == pytest.approx(recognizer.embed(frame), abs=0.001)


def test_the_pages_snippets_name_a_picture(falcn, dual_model, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("frame.jpg", samples.photograph("rocket"))
    for wanted in FORMATS:
        status, out, _ = falcn("export", dual_model, "--format", wanted, "-o", "exported")
        assert status == 0
        assert f"model.{wanted}" in out
    exec("".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)), {})
    assert [line.split()[0] for line in capfd.readouterr().out.splitlines()] == ["rocket", "rocket"]


def test_a_network_model_answers_like_the_agent(dual_model, tmp_path):
    assert_answers_like_the_agent(dual_model, tmp_path)
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)


def test_a_classic_model_takes_features(model, tmp_path):
    assert_answers_like_the_agent(model, tmp_path)
    assert "features_classic" in export(model, tmp_path, "onnx").remarks[0]


def test_a_voting_model_of_several_sizes_and_a_newer_opset(gallery, network_file, tmp_path):
    onnx.save(small_network(opset=19), newer := tmp_path / "newer.onnx")
    encoders = [f"{network_file}@48", f"{newer}@32"]
    train(gallery, path := tmp_path / "vote.falcn", Settings(encoders=encoders, vote=True, keypoints="never"))
    assert_answers_like_the_agent(path, tmp_path)
    inputs = json.loads((tmp_path / "model.json").read_text())["inputs"]
    assert [each["name"] for each in inputs] == ["picture_48", "picture_32"]


@pytest.mark.parametrize("members", [2, 3, 5])
def test_the_graph_counts_votes_like_the_agent(members):
    write_majority_vote(assembly := GraphBuilder(), members)
    ends = [make_tensor_value_info(name, 1, [rows, 4]) for name, rows in [("ballots", members), ("evidence", 1)]]
    source = assembly.finish(ends[:1], ends[1:]).SerializeToString()
    graphs = load_graph(source), load_graph(to_tflite(source))
    for ballots in np.random.default_rng(0).normal(size=(200, members, 4)).astype(np.float32):
        expected = majority_vote(ballots, members)
        for graph in graphs:
            [[evidence]] = graph(ballots=ballots)
            assert evidence.argmax() == expected.argmax()
            assert evidence == pytest.approx(expected, abs=1e-4)


def test_a_tflite_model_is_taught_and_exported(falcn, lite_model, tmp_path):
    path = Path(shutil.copy(lite_model, tmp_path))
    cv2.imwrite(str(photo := tmp_path / "moon.png"), samples.photograph("the moon"))
    enroll(path, "the moon", [photo])
    forget(path, "astronaut")
    assert Recognizer.load(path).recognize(samples.photograph("the moon")).candidates[0].label == "the moon"
    with open_model(path) as taught, open_model(lite_model) as before:
        changed = {name for name, part in before.manifest.parts.items() if part != taught.manifest.parts[name]}
    assert {name for name in changed if name.endswith(".tflite")} == {"head.tflite", "routing.tflite"}
    assert_answers_like_the_agent(path, tmp_path, ["tflite"])
    status, _, error = falcn("export", path, "--format", "onnx", "-o", tmp_path / "none")
    assert status == 1
    assert "TFLite alone" in error
    assert not (tmp_path / "none").exists()


def test_a_model_without_labels_ends_at_the_embedding(gallery, tmp_path):
    (flat := tmp_path / "flat").mkdir()
    for number, photo in enumerate(sorted(gallery.rglob("*.jpg"))):
        shutil.copy(photo, flat / f"{number}.jpg")
    train(flat, path := tmp_path / "search.falcn", Settings(encoders=["classic"], keypoints="never"))
    expected = np.array(list(map(Recognizer.load(path).embed, FRAMES)))
    for wanted in FORMATS:
        export(path, tmp_path, wanted)
        assert np.array([embedding for embedding, _, _ in outputs_of(tmp_path, wanted)]) == pytest.approx(
            expected, abs=0.001
        )


def test_a_file_in_the_folders_place_is_kept(falcn, model, tmp_path):
    (file := tmp_path / "notes").write_text("mine")
    status, _, error = falcn("export", model, "-o", file)
    assert (status, file.read_text()) == (1, "mine")
    assert "name a folder" in error


def test_no_graph_is_left_beside_another_models_labels(falcn, dual_model, lite_model, tmp_path):
    path, folder = Path(shutil.copy(dual_model, tmp_path)), tmp_path / "exported"
    export(path, folder, "tflite")
    forget(path, "astronaut")
    export(path, folder, "onnx")
    assert [int(row[0]) for row in outputs_of(folder, "tflite")] == [int(row[0]) for row in outputs_of(folder, "onnx")]
    before = {file: file.read_bytes() for file in folder.iterdir()}
    status, _, error = falcn("export", lite_model, "--format", "tflite", "-o", folder)
    assert (status, "model.onnx is another model's" in error) == (1, True)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_code_at_two_sizes_has_an_input_for_each(gallery, tmp_path):
    settings = Settings(encoders=["tamura@32", "tamura@48"], keypoints="never")
    train(gallery / "cat", path := tmp_path / "twice.falcn", settings)
    export(path, tmp_path, "onnx")
    inputs = {f"features_tamura_{size}": BUILT_IN["tamura"].encode(clean(FRAMES[0], size))[None] for size in (32, 48)}
    [embedding], *_ = load_graph((tmp_path / "model.onnx").read_bytes())(**inputs)
    assert embedding == pytest.approx(Recognizer.load(path).embed(FRAMES[0]), abs=0.001)


def contents_of(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def as_first_release_wrote_it(folder):
    description = json.loads((folder / "model.json").read_text())
    del description["sha256"]
    (folder / "model.json").write_text(json.dumps(description, indent=2) + "\n")


@pytest.mark.parametrize("name", ["model.onnx", "model.json", "labels.txt"])
@pytest.mark.parametrize("beside", ["nothing", "an export", "an export without checksums"])
def test_someone_elses_file_is_named_and_nothing_is_written(falcn, model, dual_model, tmp_path, name, beside):
    if beside != "nothing":
        export(dual_model, tmp_path)
    if beside == "an export without checksums":
        as_first_release_wrote_it(tmp_path)
    (tmp_path / name).write_text('{"format": 1, "model": "mine"}')
    before = contents_of(tmp_path)
    status, _, error = falcn("export", model, "-o", tmp_path)
    assert (status, f"{name} is not from falcn export" in error, contents_of(tmp_path)) == (1, True, before)


@pytest.mark.parametrize("name", ["model.onnx", "model.tflite", "model.json", "labels.txt"])
def test_an_edited_file_is_kept(model, dual_model, tmp_path, name):
    for wanted in FORMATS:
        export(dual_model, tmp_path, wanted)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content + b"\0" if name[6:] in FORMATS else content.replace(b"coffee", b"mocha"))
    before = contents_of(tmp_path)
    with pytest.raises(FalcnError, match=f"{name} .* changed since"):
        export(model, tmp_path)
    assert contents_of(tmp_path) == before


@pytest.mark.parametrize("checksums", [True, False])
def test_its_own_export_is_renewed(model, dual_model, tmp_path, checksums):
    for wanted in FORMATS:
        export(dual_model, tmp_path / "used", wanted)
        export(model, tmp_path / "new", wanted)
    if not checksums:
        as_first_release_wrote_it(tmp_path / "used")
    export(model, tmp_path / "used")
    assert contents_of(tmp_path / "used") == contents_of(tmp_path / "new")
