"""The studio's requests."""

import json
import shutil
import socket
import subprocess
import threading

import platformdirs
import pytest

from edge_agent.errors import FalcnError
from edge_agent.pictures.files import decode_picture, read_picture
from edge_agent.recognition.recognizer import Recognizer
from tests.support.cameras import jpeg
from tests.support.fleet import device, model_id
from tests.support.servers import Mosquitto
from tests.support.waiting import free_port, program, wait_until
from trainer.demo import clip
from trainer.gallery.folder import list_photos
from trainer.gallery.judgements import read_verdicts
from trainer.studio import models
from trainer.studio.flags import Flag, flags_of
from trainer.studio.workspace import Workspace
from trainer.training.report import Report, Skipped, Suspect


def test_every_route_but_the_pages_code_needs_the_token_the_host_and_the_origin(api):
    rules = [rule for rule in api.client.application.url_map.iter_rules() if rule.endpoint != "static"]
    assert len(rules) > 20
    for rule in rules:
        path, [method] = rule.build({"step": 1, "kind": "fleet", "cluster": 0})[1], rule.methods - {"HEAD", "OPTIONS"}
        for query, headers in (
            ("", {}),
            ("?token=é", {}),
            ("?token=secret", {"Host": "example.test"}),
            ("?token=secret", {"Origin": "http://localhost:1"}),
            ("?token=secret", {"Origin": "null"}),
        ):
            assert api.client.open(path + query, method=method, headers=headers).status_code == 403


def test_the_link_that_starts_a_browser_works_once(api):
    first, second = (api.client.get("/?ticket=once") for _ in range(2))
    assert (first.location, second.status_code) == ("/?token=secret", 403)


def test_nothing_outside_the_gallery_is_served(api, folder, tmp_path):
    outside = shutil.copy(folder / "cat/near.jpg", tmp_path / "private.jpg")
    (folder / "cat/link.jpg").symlink_to(outside)
    api.get("gallery")
    assert decode_picture(api.get("picture", name="cat/near.jpg").data).size
    for name in ("../private.jpg", str(outside), "cat/link.jpg"):
        assert api.get("picture", name=name).status_code == 404
        assert api.put("search", b"", name=name).status_code == 404


def test_uploads_are_checked_and_limited(api, folder, sights):
    before, picture = set(folder.rglob("*")), jpeg(sights["cat"])
    assert "a.jpg: " in api.put("photos", b"words", name="a.jpg", label="new").json["error"]
    assert "not named as a picture" in api.put("photos", picture, name="a.html", label="new").json["error"]
    assert api.put("photos", picture, name="../../a.jpg", label="cat").json["moves"] == 1
    api.client.application.config["MAX_CONTENT_LENGTH"] = len(picture) - 1
    assert api.put("photos", picture, name="b.jpg", label="new").status_code == 413
    assert set(folder.rglob("*")) - before == {folder / "cat/a.jpg"}


def test_the_listing_follows_the_disk(api, folder):
    tag = api.get("gallery").headers["ETag"]
    assert api.client.get("/api/gallery?token=secret", headers={"If-None-Match": tag}).status_code == 304
    shutil.copy(folder / "cat/near.jpg", folder / "coffee/copy.jpg")
    clip.write_clip(folder / "cat/clip.avi", ["cat"])
    (folder / "soon").mkdir()
    listing = api.get("gallery").json
    assert listing["flags"]["coffee/copy.jpg"] == {"kind": "contradiction", "about": "cat/near.jpg"}
    assert ([name for name, *_, video in listing["photos"] if video], listing["empty"]) == (["cat/clip.avi"], ["soon"])
    assert api.get("picture", name="cat/clip.avi").mimetype == "image/jpeg"


def test_training_keeps_the_model_before_and_knows_when_it_is_out_of_date(api, trained, model):
    api.post("train", preset="classic", false_match_rate=0.02)
    assert api.finish("training")["state"] == "done"
    reports = api.get("reports").json
    assert (reports["previous"]["id"], reports["latest"]["report"]["false_match_rate"]) == (model_id(model), 0.02)
    assert reports["latest"]["run"]["gallery"] == api.get("gallery").json["fingerprint"]
    api.post("photos/move", names=["rocket/whole.jpg"], label="cat")
    assert reports["latest"]["run"]["gallery"] != api.get("gallery").json["fingerprint"]


def test_a_reports_findings_are_flagged_until_they_are_mended(api):
    suspects, duplicates = [Suspect("cat/left.jpg", "cat", "coffee")], [["cat/near.jpg", "cat/right.jpg"]]
    report = Report(photos=20, labels=5, suspects=suspects, duplicates=duplicates)
    assert flags_of(api.workspace.library.scan(), report) == {
        "cat/left.jpg": Flag("suspect", "coffee"),
        "cat/near.jpg": Flag("duplicate", "cat/right.jpg"),
        "cat/right.jpg": Flag("duplicate", "cat/near.jpg"),
    }
    api.post("photos/remove", names=["cat/left.jpg", "cat/near.jpg"])
    assert not flags_of(api.workspace.library.scan(), report)


def test_findings_about_a_videos_frames_flag_the_video(api, folder):
    (folder / "cat/#1.mp4").write_text("words")
    report = Report(photos=20, labels=5, skipped=[Skipped("cat/#1.mp4#t=0", "damaged")])
    assert flags_of(api.workspace.library.scan(), report) == {"cat/#1.mp4": Flag("unreadable", "damaged")}


def test_the_photos_that_training_reads_stay_in_place_meanwhile(api, folder, sights):
    step, finished = api.post("photos/move", names=["cat/left.jpg"], label="coffee").json["step"], threading.Event()
    (folder / ".falcn/inbox").mkdir(parents=True)
    (folder / ".falcn/inbox/new.jpg").write_bytes(jpeg(sights["cat"]))
    api.workspace.runners["training"].start("Training", lambda progress: finished.wait())
    answers = [
        api.post("photos/remove", names=["cat/near.jpg"]),
        api.post("labels/rename", label="cat", to="kitten"),
        api.post(f"undo/{step}"),
        api.post("photos/move", names=[".falcn/inbox/new.jpg"], label="cat"),
    ]
    finished.set()
    assert ["training is reading" in answer.text for answer in answers] == [True, True, True, False]
    api.finish("training")
    assert api.post(f"undo/{step}").status_code == 200


def test_photos_that_leave_during_training_are_named_as_the_cause(api, trained, model):
    def remove_photos(step, done, total):
        if step == "Learning":
            for label in ("astronaut", "cat", "coffee"):
                shutil.rmtree(trained / label, ignore_errors=True)

    with pytest.raises(FalcnError, match="moved or changed meanwhile"):
        api.workspace.models.train(models.Choices("classic"), remove_photos)
    assert api.get("state").json["model"]["id"] == model_id(model)


def test_a_failure_that_names_a_file_in_no_encoding_is_still_told(api):
    def fail(progress):
        raise FalcnError("caf\udce9: no such folder")

    api.workspace.runners["inbox"].start("Grouping", fail)
    assert api.finish("inbox")["error"] == "caf\\udce9: no such folder"


def test_a_model_that_cannot_be_used_is_told_from_none(api, trained):
    (trained / ".falcn/model.falcn").write_text("words")
    state = api.get("state").json
    assert (state["model"], "damaged" in state["unusable"]) == (None, True)


def test_marks_follow_their_photos_and_those_that_cannot_be_saved_are_told(api, trained):
    picture = api.put("search", b"", name="cat/near.jpg").json["picture"]
    api.post("photos/move", names=["cat/left.jpg"], label="coffee")
    assert "have moved" in api.post("search/save", picture=picture, relevant=["cat/left.jpg"]).json["error"]
    marks = {"relevant": ["cat/left.jpg", "cat/right.jpg"], "irrelevant": ["rocket/near.jpg"]}
    assert api.post("search/save", picture=picture, **marks).json == {"moved": 1}
    api.post("labels/rename", label="cat", to="kitten")
    api.post("photos/move", names=["rocket/near.jpg"], label="coffee")
    names = [photo.name for photo in list_photos(trained)]
    signs = dict(zip(names, read_verdicts(trained, names).toarray().ravel(), strict=True))
    assert {name: sign for name, sign in signs.items() if sign} == {"kitten/right.jpg": 1, "coffee/near (2).jpg": -1}


def test_cancelled_training_leaves_the_model_as_it_was(api, trained, model, monkeypatch):
    cancelled, train = threading.Event(), models.train
    monkeypatch.setattr(models, "train", lambda *arguments: cancelled.wait() and train(*arguments))
    api.post("train", preset="classic")
    assert "still under way" in api.post("train").json["error"]
    api.post("jobs/training/cancel")
    cancelled.set()
    assert api.finish("training")["state"] == "cancelled"
    assert [path.read_bytes() for path in (trained / ".falcn").iterdir()] == [model.read_bytes()]


def test_search_answers_as_the_device_would(api, trained, model):
    picture = api.put("search", (trained / "cat/near.jpg").read_bytes()).json["picture"]
    expected = Recognizer.load(model).recognize(read_picture(trained / "cat/near.jpg"))
    clean, dark = (api.post("search", picture=picture, spoiling={"darkness": level}).json for level in (0, 1))
    assert (clean["result"]["label"], clean["result"]["score"]) == ("cat", expected.score)
    assert dark["result"]["neighbors"] != clean["result"]["neighbors"]
    assert api.post("search", picture=picture, spoiling={"noise": 9}).status_code == 400


def test_the_map_has_each_photo_once_and_a_sheet_of_each_islands_thumbnails(api, trained):
    islands = api.get("map").json
    assert sorted(name for island in islands for name, *_ in island["photos"]) == sorted(
        photo.name for photo in list_photos(trained)
    )
    for island in islands:
        corner = decode_picture(api.get(f"map/{island['cluster']}").data)[:64, :64]
        photo = read_picture(trained / island["photos"][0][0])
        assert corner.mean(axis=(0, 1)) == pytest.approx(photo.mean(axis=(0, 1)), abs=25)


def test_the_inbox_is_grouped_and_a_group_becomes_one_stranger(api, trained):
    (inbox := trained / ".falcn/inbox").mkdir()
    for label in ("cat", "rocket"):
        for photo in (trained / label).iterdir():
            shutil.copy(photo, inbox / f"{label}-{photo.name}")
            (inbox / f"{label}-{photo.stem}.json").write_text(json.dumps({"kind": "doubtful", "guess": label}))
    (inbox / "broken.jpg").write_text("words")
    (inbox / "broken.json").write_text("[")
    api.post("inbox/sort")
    api.finish("inbox")
    groups = {group["guess"]: group["names"] for group in api.get("inbox").json["groups"]}
    assert {guess: len(names) for guess, names in groups.items()} == {"cat": 4, "rocket": 4, None: 1}
    api.post("photos/move", names=groups["cat"], label=None)
    assert len(list(trained.glob(".falcn/strangers/group 1/cat-*.jpg"))) == 4
    assert len(api.get("inbox").json["groups"]) == 2


def test_a_password_is_used_and_never_kept_or_shown(api, tmp_path):
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", tmp_path / "users", "me", "s3cret/@%"], check=True)
    with Mosquitto(tmp_path, f"password_file {tmp_path / 'users'}", anonymous=False) as broker:
        assert "refuses us" in api.post("broker", url=broker.url, username="me", password="wrong").json["error"]
        assert api.post("broker", url=broker.url, username="me", password="s3cret/@%").status_code == 200
        assert (
            "s3cret" not in api.get("state").text + (platformdirs.user_config_path("falcn") / "studio.json").read_text()
        )


def test_the_broker_and_the_key_are_remembered_outside_the_gallery(api, folder, broker):
    assert "nothing listens there" in api.post("broker", url=f"127.0.0.1:{free_port()}").json["error"]
    assert api.post("broker", url=broker.url).status_code == 200
    state = api.get("state")
    assert not (folder / ".falcn").exists()
    later = Workspace(folder)
    later.devices.resume()
    assert (later.devices.state().joined, later.devices.state().key.public) == (
        True,
        state.json["fleet"]["key"]["public"],
    )
    later.close()


def test_a_push_works_through_the_trial_broker(api, trained, model, tmp_path):
    api.post("broker", trial=True)
    fleet = api.get("state").json["fleet"]
    with device(tmp_path, fleet["broker"], trust=[fleet["key"]["path"] + ".pub"]) as agent:
        wait_until(lambda: any(each["online"] for each in api.get("state").json["fleet"]["devices"]))
        api.post("fleet/push", devices=["shop"])
        assert api.finish("fleet")["result"][0]["note"] == "updated"
        assert agent.models.model_id == model_id(model)


@pytest.mark.parametrize(("name", "words"), [("photos", "may be in use"), ("photos/cat/near.jpg", "not a folder")])
def test_the_command_fails_in_one_line(falcn, folder, name, words):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, output, error = falcn("studio", folder.parent / name, "--port", taken.getsockname()[1])
    assert (status, output, words in error, error.count("\n")) == (1, "", True, 1)
