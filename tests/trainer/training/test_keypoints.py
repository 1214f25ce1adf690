import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge_agent import FalcnError, Recognizer
from edge_agent.modelfile.archive import open_model
from edge_agent.pictures.boxes import iou
from edge_agent.video.pipeline import Pipeline
from tests.support.models import CLASSIC
from tests.support.things import poster, room, write_photos
from trainer.training import Settings, train
from trainer.training.keypoints.selection import keypoint_candidates
from trainer.training.summary import training_summary
from trainer.training.validation import FoldPredictions


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("posters")
    photos = {f"{number}.png": poster(number) for number in range(3)} | {"3.png": np.full((99, 99, 3), 90, np.uint8)}
    (folder / "labels.csv").write_text("image,label,price\n0.png,a,1\n1.png,b,2\n2.png,c,3\n3.png,blank,4\n")
    settings = replace(CLASSIC, labels=folder / "labels.csv")
    return folder / "model.falcn", train(write_photos(folder / "gallery", photos), folder / "model.falcn", settings)


def test_single_flat_photos_get_keypoints_unless_they_lack_detail(trained):
    _, report = trained
    assert (report.keypoints.labels, report.keypoints.photos) == (3, 3)
    assert report.keypoints.clean > 0.8
    assert "Keypoints also find 3 labels" in training_summary(report)


def test_each_poster_in_a_frame_has_its_label_box_details_and_photo(trained):
    recognizer, frame = Recognizer.load(trained[0]), room()
    assert recognizer.recognize(frame).objects == []
    frame[40:400, 20:280], frame[200:460, 280:640] = poster(0), np.rot90(poster(2))
    result = recognizer.recognize(frame)
    first, second = sorted(result.objects, key=lambda thing: thing.label)
    assert [(thing.label, thing.details) for thing in (first, second)] == [("a", {"price": "1"}), ("c", {"price": "3"})]
    assert iou(first.box, (20 / 640, 40 / 480, 280 / 640, 400 / 480)) > 0.9
    assert iou(second.box, (280 / 640, 200 / 480, 1, 460 / 480)) > 0.9
    assert (result.label, result.score) == (result.candidates[0].label, result.objects[0].score)
    assert result.score > 0.9
    assert {neighbor.image for neighbor in result.neighbors[:2]} == {"0.png", "2.png"}
    assert len({neighbor.image for neighbor in result.neighbors}) == len(result.neighbors) == 4


def test_a_camera_reports_a_poster_once(trained):
    pipeline, desk = Pipeline(Recognizer.load(trained[0])), room()
    desk[40:400, 20:280] = poster(0)
    changes = [change for number in range(300) for change in pipeline.process(desk, number / 10)]
    assert [(change.type, change.result.label) for change in changes] == [("new", "a")]


def test_the_query_command_lists_and_draws_every_thing(trained, falcn, tmp_path):
    frame = room()
    frame[40:400, 20:280], frame[100:460, 340:600] = poster(0), poster(1)
    write_photos(tmp_path, {"desk.png": frame})
    status, out, _ = falcn("query", trained[0], tmp_path / "desk.png", "--sheet", tmp_path / "sheet.png")
    assert status == 0
    assert re.search(r": [ab] .*; also [ab] ", out)
    drawn = cv2.inRange(cv2.imread(str(tmp_path / "sheet.png"))[:170, :170], (0, 230, 0), (0, 230, 0))
    assert cv2.connectedComponents(drawn)[0] - 1 == 2


def test_a_gallery_with_several_photos_of_each_thing_gets_none(model):
    with open_model(model) as file:
        assert "keypoints" not in file.manifest.parts
        assert file.manifest.keypoint_scale is None


def test_a_gallery_without_labels_gets_them_on_request(tmp_path):
    gallery, frame = write_photos(tmp_path / "gallery", {f"{n}.png": poster(n) for n in range(2)}), room()
    train(gallery, tmp_path / "model.falcn", replace(CLASSIC, keypoints="always"))
    frame[40:400, 20:280] = poster(1)
    result = Recognizer.load(tmp_path / "model.falcn").recognize(frame)
    assert (result.label, result.candidates, result.neighbors[0].image) == (None, [], "1.png")
    assert [thing.box[2] for thing in result.objects] == [pytest.approx(280 / 640, abs=0.02)]


def test_only_labels_that_the_network_has_not_proved_itself_on_are_tried():
    one, named, sides, copies, hard, unlabeled = [0], [1] * 3, [2] * 4, [3] * 3, [4] * 7, [-1]
    labels = np.array(one + named + sides + copies + hard + unlabeled)
    copy_of = np.where(labels == 3, 99, np.arange(len(labels)))
    asked = np.flatnonzero(np.isin(labels, [1, 2, 4]))
    always_one = FoldPredictions(asked, np.ones((len(asked), 1), int), np.ones((len(asked), 1)))
    assert set(labels[keypoint_candidates(labels, copy_of, always_one)]) == {0, 2, 3}


def test_a_mistyped_choice_is_refused():
    with pytest.raises(FalcnError, match="auto, always, never"):
        Settings(keypoints="yes")
