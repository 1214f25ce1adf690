"""A forgotten label leaves nothing of its photos in the file."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from edge_agent.encoders import FeatureExtractor
from edge_agent.keypoints.index import rows
from edge_agent.modelfile.archive import open_model
from edge_agent.recognition.self_test import run_self_test
from edge_agent.runtime import load_graph
from tests.support.things import poster, write_photos
from trainer.arrays import group_means, squared_distances
from trainer.teaching.editing import EditableModel
from trainer.teaching.enrolling import forget
from trainer.training import Settings, train
from trainer.training.keypoints.indexing import build_table

RELEASED = Path(__file__).parents[2] / "releases/0.1.0/model.falcn"


@pytest.fixture(params=["model", "dual_model", "0.1.0"])
def change(request, tmp_path):
    """A model before and after it forgets the cat, and which of its photos are the cat's."""
    source = RELEASED if request.param == "0.1.0" else request.getfixturevalue(request.param)
    before = EditableModel(path := Path(shutil.copy(source, tmp_path)))
    forget(path, "cat")
    return before, EditableModel(path), before.label_of == before.number_of("cat")


def test_no_name_thumbnail_or_unit_is_left(change):
    before, after, gone = change
    content = after.path.read_bytes()
    assert b"cat/" not in content
    assert not any(before.thumbnails[number] in content for number in np.flatnonzero(gone))
    own = before.head.owners == before.number_of("cat")
    assert after.head.centers == pytest.approx(before.head.centers[~own], abs=1e-6)


def test_every_graph_that_was_made_of_the_photos_is_renewed(change):
    before, after, _ = change
    kept = {name for name, part in before.parts.items() if part == after.parts[name]}
    assert kept - {"report"} == {name for name in before.parts if name.startswith(("encoder", "whitening"))}
    with open_model(after.path) as file:
        run_self_test(file)


def test_the_index_and_its_clusters_are_of_the_other_photos_alone(change):
    before, after, gone = change
    stored, step = after.index.embeddings(), 2 / 255
    assert stored == pytest.approx(before.index.embeddings()[~gone], abs=step)
    assert after.index.highs == pytest.approx(stored.max(axis=0).clip(min=0.25), abs=step)
    assert after.index.lows == pytest.approx(stored.min(axis=0).clip(max=-0.25), abs=step)
    # A log membership is in proportion to the squared distance from the cluster's centre.
    width = len(FeatureExtractor(after.encoders)(poster(0)))
    features = np.random.default_rng(0).normal(size=(50, width)).astype(np.float32)
    embeddings, memberships = load_graph(after.parts["routing"])(features=features)
    assert embeddings == pytest.approx(load_graph(before.parts["routing"])(features=features)[0], abs=1e-5)
    centers = group_means(stored, np.frombuffer(after.index.cluster_of, "<u4"))
    widths = np.log(memberships) / squared_distances(embeddings, centers)
    assert widths == pytest.approx(np.full(widths.shape, widths.mean()), rel=0.01)


def test_the_keypoint_index_is_of_the_other_photos_alone(tmp_path):
    photos = write_photos(tmp_path / "gallery", {f"{name}/1.png": poster(seed) for seed, name in enumerate("abc")})
    train(photos, path := tmp_path / "flat.falcn", Settings(encoders=["classic"], keypoints="always"))
    model = EditableModel(path)
    first, *others = sorted(model.keypoints.entries, key=lambda entry: model.names[entry.photo] != "a/1.png")
    forget(path, "a")
    assert EditableModel(path).keypoints == build_table(dict(enumerate(entry.reference for entry in others)))
    content = path.read_bytes()
    assert not any(descriptor.tobytes() in content for descriptor in rows(first.reference.descriptors))


def test_units_that_the_first_release_left_go_with_the_next_label(model, tmp_path):
    edited = EditableModel(path := Path(shutil.copy(model, tmp_path)))
    edited.head.owners[np.flatnonzero(edited.head.owners == 0)[0]] = -2
    edited.save()
    forget(path, "rocket")
    assert EditableModel(path).head.owners.min() == -1
