import json
import shutil

import cv2
import msgspec
import numpy as np
import pytest

from edge_agent import Recognizer
from trainer.evaluation.contact_sheet import ContactSheet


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
    assert four[:2] == (4 * one[0], pytest.approx(one[1] / 2, abs=5))


@pytest.mark.parametrize("name", ["sheet.jpg", "sheet.png"])
def test_a_sheet_replaces_an_earlier_sheet_but_never_a_photo_even_of_its_size(falcn, model, gallery, tmp_path, name):
    command = ("query", model, gallery / "cat/near.jpg", "--sheet", sheet := tmp_path / name)
    assert [falcn(*command)[0] for _ in range(2)] == [0, 0]
    cv2.imwrite(str(sheet), np.zeros_like(cv2.imread(str(sheet))))
    photo = sheet.read_bytes()
    status, _, errors = falcn(*command)
    assert (status, "left as it is" in errors, sheet.read_bytes()) == (1, True, photo)


def test_a_sheet_among_the_pictures_is_not_asked_about_next_time(falcn, model, gallery, tmp_path):
    folder = shutil.copytree(gallery / "cat", tmp_path / "shots")
    first, second = (falcn("query", model, folder, "--sheet", folder / "sheet.jpg") for _ in range(2))
    assert (first, first[1].count("\n")) == (second, 4)


def test_a_sheet_takes_answers_with_unequal_numbers_of_neighbours(model, gallery, tmp_path):
    sheet, photo = ContactSheet(tmp_path / "sheet.png", model, 2, 5), gallery / "cat/near.jpg"
    for top in (1, 5):
        sheet.add(photo, Recognizer.load(model).recognize(cv2.imread(str(photo)), top))
    sheet.save()
    short, long = np.split(cv2.imread(str(tmp_path / "sheet.png"))[:, 400:], 2)
    assert (short.min(), long.min() < 100) == (255, True)


def test_failure_is_one_line(falcn, gallery):
    assert falcn("query", "no.falcn", gallery) == (1, "", "falcn: no.falcn: No such file or directory\n")
