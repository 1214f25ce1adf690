"""`--preset accurate`, with the real SigLIP."""

import shutil

import cv2
import numpy as np
import pytest

from edge_agent import Pipeline, Recognizer
from edge_agent.modelfile.archive import open_model
from edge_agent.pictures.cleaning import clean
from edge_agent.runtime import load_graph
from trainer.export import export
from trainer.gallery import samples
from trainer.teaching.enrolling import enroll, forget
from trainer.training import Settings, train


def blend(thing, share):
    picture = samples.photograph(thing)
    return cv2.addWeighted(
        picture, 1 - share, cv2.resize(samples.photograph("handwriting"), picture.shape[1::-1]), share, 0
    )


def count_looks(recognizer):
    looker, looks = recognizer._embedding._second, []
    encode = looker._extractor
    looker._extractor = lambda picture: looks.append(1) or encode(picture)
    return looks


def test_it_confirms_doubtful_pictures_learns_in_place_and_exports_alike(gallery, tmp_path, hub, monkeypatch):
    monkeypatch.setattr("trainer.training.saving.train_locator", lambda *_: {})  # slow, and beside the point
    for thing in ("cat", "coffee"):
        shutil.copytree(gallery / thing, tmp_path / "photos" / thing)
    train(tmp_path / "photos", model := tmp_path / "m.falcn", Settings(preset="accurate"))
    with open_model(model) as file:
        network = file.manifest.parts["encoder-second"]
    enroll(model, "rocket", gallery / "rocket")
    forget(model, "coffee")
    with open_model(model) as file:
        assert file.manifest.parts["encoder-second"] == network  # so a device that has it is not sent it again

    looks = count_looks(recognizer := Recognizer.load(model))
    assert (recognizer.recognize(samples.photograph("cat")).label, looks) == ("cat", [])
    assert (recognizer.recognize(np.full((200, 200, 3), 128, np.uint8)).label, looks) == (None, [])
    assert [recognizer.recognize(samples.photograph(thing)).label for thing in ("rocket", "coffee")] == ["rocket", None]

    export(model, tmp_path)
    graph, doubtful = load_graph((tmp_path / "model.onnx").read_bytes()), []
    for picture in (blend("cat", share) for share in (0, 0.5, 0.52, 0.54, 0.56, 0.6)):
        looks.clear()
        result = recognizer.recognize(picture)
        doubtful += [picture] * (len(looks) * (result.label == "cat"))
        score = graph(picture_148=clean(picture, 148)[None], picture_160=clean(picture, 160)[None])[1]
        assert score == pytest.approx(result.score, abs=0.1)

    looks.clear()
    pipeline = Pipeline(recognizer)
    changes = [change for tick in range(20) for change in pipeline.process(doubtful[0], tick / 5)]
    assert ([(change.type, change.result.label) for change in changes], looks) == ([("new", "cat")], [1])
