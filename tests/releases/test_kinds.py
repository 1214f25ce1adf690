"""Every kind of model that a release could train answers as it did, and can be enrolled into if it could then."""

import json
import shutil
from pathlib import Path

import pytest

from edge_agent import FalcnError, Recognizer
from edge_agent.pictures.files import read_picture
from tests.releases.kinds import TAUGHT, WITHOUT_NETWORKS, restored, write_queries
from tests.support.models import CLASSIC
from trainer.teaching.enrolling import enroll, forget
from trainer.training import train
from trainer.training.retraining import unfiled_photos

FIXED = {"vote": "voting model", "rules": "--head falcn", "no-labels": "no labels"}
KEPT = sorted(Path(__file__).parent.glob("*.*.*/kinds/*.falcn"))


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    write_queries((folder := tmp_path_factory.mktemp("desk")) / "queries")
    return folder


def labels_given(model, desk):
    recognizer = Recognizer.load(model)
    return {
        thing: recognizer.recognize(read_picture(desk / f"queries/{thing} 0.9.png")).label
        for thing in (*TAUGHT, "rocket")
    }


@pytest.mark.parametrize("kept", KEPT, ids=lambda path: f"{path.parts[-3]} {path.stem}")
def test_it_answers_as_it_did_and_learns_if_it_could(kept, desk, gallery, tmp_path, request):
    model = Path(shutil.copy(kept, tmp_path))
    if kept.stem in WITHOUT_NETWORKS:
        request.getfixturevalue("hub")
        restored(model)
    recognizer = Recognizer.load(model)
    for then in map(json.loads, kept.with_suffix(".jsonl").read_text().splitlines()):
        now = recognizer.recognize(read_picture(desk / then["image"]), top=3)
        assert (now.label, len(now.objects)) == (then["label"], len(then["objects"]))
        compared = 1 if recognizer.has_keypoints else 3  # keypoints no longer push the other labels' scores down
        scores = {candidate["label"]: candidate["score"] for candidate in then["candidates"][:compared]}
        assert {candidate.label: candidate.score for candidate in now.candidates[:compared]} == pytest.approx(
            scores, abs=0.03
        )
        assert now.neighbors[0].similarity == pytest.approx(then["neighbors"][0]["similarity"], abs=0.02)

    assert not unfiled_photos(model)
    if kept.stem in FIXED:
        with pytest.raises(FalcnError, match=FIXED[kept.stem]):
            enroll(model, "rocket", [gallery / "rocket"])
        return
    before = labels_given(model, desk)
    assert enroll(model, "rocket", [gallery / "rocket"]) == 4
    assert labels_given(model, desk) | {"rocket": None} == before
    assert Recognizer.load(model).recognize(read_picture(gallery / "rocket/whole.jpg")).label == "rocket"
    forget(model, "rocket")
    assert labels_given(model, desk) == before


def test_what_the_first_release_enrolled_is_found_without_a_record(gallery, tmp_path):
    """That release trained it on the sample cat, coffee and rocket, forgot the rocket, and enrolled two photos."""
    model = Path(shutil.copy(Path(__file__).parent / "0.1.0/enrolled.falcn", tmp_path))
    enrolled = ["astronaut/whole.jpg", "cat/near (2).jpg"]
    assert [photo.name for photo in unfiled_photos(model)] == enrolled
    forget(model, "coffee")
    assert [photo.name for photo in unfiled_photos(model)] == enrolled
    shutil.copytree(gallery / "cat", tmp_path / "photos/cat")
    with pytest.raises(FalcnError, match=r"'astronaut' .* 'cat' \(1 photo"):
        train(tmp_path / "photos", model, CLASSIC)
