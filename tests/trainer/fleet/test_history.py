import json
import shutil

import cv2

from edge_agent import Recognizer
from edge_agent.history import samples as kept
from edge_agent.pictures.files import read_picture
from tests.support.cameras import WebCamera, jpeg
from tests.support.fleet import device
from tests.support.waiting import wait_until
from trainer.gallery import samples


def test_a_wrong_event_is_found_fetched_and_mended(tmp_path, broker, subscriber, gallery, model, key, sights, falcn):
    photos, mended = shutil.copytree(gallery, tmp_path / "photos"), tmp_path / "mended.falcn"
    line, stray = ("--broker", broker.url, "--device", "shop", "--key", key.path), sights["cat"][:, :, ::-1].copy()
    stray = cv2.addWeighted(stray, 0.25, sights["cat"], 0.75, 0)
    with device(tmp_path, broker.url, source="mqtt:pictures", model=str(model), trust=[key.pub], keep_pictures=9):
        for picture in (sights["coffee"], stray, samples.photograph("the moon")):
            subscriber.publish("pictures", jpeg(picture))
        wait_until(lambda: len(falcn("events", *line)[1].splitlines()) == 4)
        [wrong] = map(json.loads, falcn("events", *line, "--since", "1h", "--label", "cat", "--json")[1].splitlines())
        event = wait_until(lambda: subscriber.events()[2:])[0]
        assert [wrong[name] for name in ("id", "score", "box")] == [event[name] for name in ("id", "score", "box")]
        assert falcn("events", *line, "--camera", "roof")[1] == ""
        assert falcn("collect", photos, *line, "--event", wrong["id"][:8])[0] == 0
        assert "no picture of event" in falcn("collect", photos, *line, "--event", wrong["id"][:8])[2]
        assert [row.split()[4] for row in falcn("events", *line)[1].splitlines()[1:]] == ["coffee", "unknown"]

        [crop] = photos.glob(".falcn/inbox/*.jpg")
        assert (photos / ".falcn/views" / crop.name).is_file()
        assert Recognizer.load(model).recognize(read_picture(crop)).label == "cat"
        (strangers := photos / ".falcn/strangers").mkdir()
        crop.rename(strangers / crop.name)
        assert falcn("train", photos, "-o", mended, "--encoder", "classic")[0] == 0

        (test := tmp_path / "test/coffee").mkdir(parents=True)
        cv2.imwrite(str(test / "new.jpg"), sights["coffee"])
        shutil.copytree(strangers, again := tmp_path / "again")
        cv2.imwrite(str(again / "later.jpg"), stray[3:, 2:])
        status, output, _ = falcn("evaluate", mended, test.parent, "--strangers", again, "--against", model)
        assert (status, "Worse on 0 photos." in output) == (0, True)
        assert "Better on 1 photo: strangers/later.jpg (cat, now unknown)." in output
        assert f"trained on them: strangers/{crop.name}." in output
        assert 'alt="strangers/later.jpg"' in (tmp_path / "mended.html").read_text()


def test_views_of_the_empty_scene_become_strangers(tmp_path, broker, model, key, sights, falcn, monkeypatch):
    monkeypatch.setattr(kept, "_EMPTY_AFTER", 0.1)
    line = ("--broker", broker.url, "--device", "shop", "--key", key.path)
    with (
        WebCamera(sights.nothing) as camera,
        device(tmp_path, broker.url, source=f"{camera.url}/stream", model=str(model), trust=[key.pub], keep_pictures=9),
    ):
        wait_until(lambda: "1 empty" in falcn("collect", tmp_path, *line, "--no-fresh")[1])
    assert len(list(tmp_path.glob(".falcn/strangers/empty scene/shop_camera_*.jpg"))) == 1
