import os

import pytest

from edge_agent.errors import FalcnError
from trainer.gallery.folder import read_gallery


def labels(folder, names, option=None):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return {photo.name: photo.label for photo in read_gallery(folder, option).photos}


def test_a_label_is_the_folders_path(tmp_path):
    expected = {"top.jpg": None, "oat milk/1.jpg": "oat milk", "dairy/oat milk/1.jpg": "dairy/oat milk"}
    assert labels(tmp_path, expected) == expected


def test_both_spellings_of_an_accent_are_one_label(tmp_path):
    assert set(labels(tmp_path, ["caf\u00e9/1.jpg", "cafe\u0301/2.jpg"]).values()) == {"caf\u00e9"}


def test_a_name_that_is_not_utf8_stays_printable(tmp_path):
    assert labels(tmp_path, [os.fsdecode(b"caf\xe9/1.jpg")]) == {"caf\\xe9/1.jpg": "caf\\xe9"}


def test_filenames_lose_only_a_copy_number(tmp_path):
    expected = {"mug.jpg": "mug", "a/mug (2).png": "mug", "SKU-12.jpg": "SKU-12", "(1).jpg": "(1)"}
    assert labels(tmp_path, expected, "filenames") == expected


def test_a_missing_or_empty_gallery_is_named(tmp_path):
    with pytest.raises(FalcnError, match="holds no pictures"):
        read_gallery(tmp_path)
    with pytest.raises(FalcnError, match="no such folder"):
        read_gallery(tmp_path / "missing")


def test_spaces_round_a_name_are_no_part_of_the_label(tmp_path):
    expected = {"tea /1.jpg": "tea", "tea/2.jpg": "tea", "dairy / oat milk/1.jpg": "dairy/oat milk"}
    assert labels(tmp_path, expected) == expected


def test_any_text_is_a_label(tmp_path):
    expected = {f"{label}/1.JPEG": label for label in ["a+b #1", '<i>"it\'s"', "=1+1", "牛奶", "حليب", "v1.jpg"]}
    assert labels(tmp_path, expected) == expected


def test_labels_that_differ_only_in_case_are_refused(tmp_path):
    with pytest.raises(FalcnError, match="'Tea' and 'tea' differ only in case"):
        labels(tmp_path, ["1/Tea.jpg", "2/tea.jpg"], "filenames")


@pytest.mark.parametrize(
    "folders", [["train/cat", "test/cat"], ["Training/cat", "val/cat", "plots"], ["test", "train/cat", "train/dog"]]
)
def test_the_parts_of_a_data_set_are_refused(tmp_path, folders):
    with pytest.raises(FalcnError, match=r"parts of a data set.*train on the folder [Tt]rain(ing)?/ alone"):
        labels(tmp_path, [f"{folder}/1.jpg" for folder in folders])


def test_a_train_can_be_a_thing(tmp_path):
    expected = {f"{label}/1.jpg": label for label in ["train", "test", "bus"]}
    assert labels(tmp_path, expected) == expected
