import json
import shutil

import cv2

from trainer.gallery import samples


def test_figures_mistakes_and_page(falcn, model, gallery, tmp_path):
    shows = {"cat/1.jpg": "cat", "rocket/1.jpg": "rocket", "cat/<img src=x>.jpg": "coffee", "moon/1.jpg": "the moon"}
    for name, thing in shows.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / name), samples.photograph(thing)[20:-30, 35:-15])
    shutil.copy(gallery / "cat/near.jpg", tmp_path / "cat/seen.jpg")
    status, out, _ = falcn("evaluate", model, tmp_path, "--json", "--html", tmp_path / "page.html")
    found = json.loads(out)
    assert (status, found["strangers"], found["in_gallery"]) == (0, 1, ["cat/seen.jpg"])
    assert found["report"]["clean"] == {"top1": 0.6667, "named": 0.6667, "misnamed": 0.3333, "fooled": 0.0}
    assert [(mistake["label"], mistake["taken_for"]) for mistake in found["mistakes"]] == [("cat", "coffee")]
    page = (tmp_path / "page.html").read_text()
    assert "&lt;img src=x&gt;" in page
    assert page.count("<img ") == page.count('src="data:image/jpeg') == 2
    assert "cat/<img src=x>.jpg looks like coffee" in falcn("evaluate", model, tmp_path)[1]


def test_the_gallery_itself_is_no_test(falcn, model, gallery):
    status, _, message = falcn("evaluate", model, gallery / "cat", "--labels", "filenames")
    assert status == 1
    assert "is in the gallery" in message


def test_a_misspelt_label_is_named_and_a_stranger_counts_once(falcn, model, tmp_path):
    for name, thing in {"Cat": "cat", "others": "the moon"}.items():
        (tmp_path / name).mkdir()
        cv2.imwrite(str(tmp_path / name / "1.jpg"), samples.photograph(thing)[20:-30, 35:-15])
    out = falcn("evaluate", model, tmp_path, "--strangers", tmp_path / "others")[1]
    assert ("2 strangers." in out, "no such label: Cat." in out) == (True, True), out


def test_the_page_replaces_only_an_earlier_one(falcn, model, tmp_path):
    (tmp_path / "cat").mkdir()
    cv2.imwrite(str(tmp_path / "cat/1.jpg"), samples.photograph("cat")[20:-30, 35:-15])
    page = tmp_path / "index.html"
    assert [falcn("evaluate", model, tmp_path, "--html", page)[0] for _ in range(2)] == [0, 0]
    page.write_text(mine := "<!doctype html><title>My evaluation</title>")
    status, _, error = falcn("evaluate", model, tmp_path, "--html", page)
    assert (status, "index.html exists" in error, page.read_text()) == (1, True, mine)
