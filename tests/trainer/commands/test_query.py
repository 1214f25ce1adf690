import json
import shutil

import cv2
import msgspec

from edge_agent import Recognizer


def test_files_and_arrays_get_the_same_answer(falcn, model, gallery, monkeypatch):
    monkeypatch.chdir(gallery)
    status, out, _ = falcn("query", model, "./cat", "rocket/near.jpg", "--json", "--top", "3")
    answers = [json.loads(line) for line in out.splitlines()]
    assert (status, len(answers), answers[0]["image"]) == (0, 5, "./cat/left.jpg")
    for answer in answers:
        result = Recognizer.load(model).recognize(cv2.imread(answer.pop("image")), top=3)
        assert answer == json.loads(msgspec.json.encode(result))


def test_an_unreadable_picture_does_not_stop_the_rest(falcn, model, gallery):
    status, out, _ = falcn("query", model, "missing.jpg", gallery / "cat/near.jpg", "--json")
    missing, found = map(json.loads, out.splitlines())
    assert (status, found["label"]) == (1, "cat")
    assert missing == {"image": "missing.jpg", "error": "No such file or directory"}


def test_a_name_cannot_steer_the_terminal(falcn, model, gallery, tmp_path):
    shutil.copy(gallery / "cat/near.jpg", tmp_path / "\x1b[2J.jpg")
    assert "\\x1b[2J.jpg: cat " in falcn("query", model, tmp_path)[1]


def test_a_sheet_has_a_row_for_each_picture(falcn, model, gallery, tmp_path):
    falcn("query", model, gallery / "cat", "--top", "2", "--sheet", tmp_path / "four.png")
    falcn("query", model, gallery / "cat/near.jpg", "--top", "5", "--sheet", tmp_path / "one.jpg")
    four, one = (cv2.imread(str(tmp_path / name)).shape for name in ("four.png", "one.jpg"))
    assert four[:2] == (4 * one[0], one[1] // 2)


def test_a_sheet_replaces_an_earlier_sheet_but_never_a_photo(falcn, model, gallery, tmp_path):
    photo = shutil.copy(original := gallery / "cat/near.jpg", tmp_path / "near.jpg")
    assert [falcn("query", model, photo, "--sheet", tmp_path / "sheet.jpg")[0] for _ in range(2)] == [0, 0]
    status, _, errors = falcn("query", model, "--sheet", photo, original)
    assert (status, "is not a sheet" in errors, photo.read_bytes() == original.read_bytes()) == (1, True, True)


def test_failure_is_one_line(falcn, gallery):
    assert falcn("query", "no.falcn", gallery) == (1, "", "falcn: no.falcn: No such file or directory\n")
