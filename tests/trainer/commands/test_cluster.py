import json
import os
import shutil

import pytest

from trainer.clustering import Placement, writing
from trainer.gallery.folder import read_gallery

CLASSIC = ("--encoder", "classic")


@pytest.fixture
def unsorted(gallery, tmp_path):
    """Files of one name lie in several folders."""
    for place, label in enumerate(["cat", "coffee"]):
        for number, photo in enumerate(sorted((gallery / label).iterdir())):
            (folder := tmp_path / "unsorted" / str(number)).mkdir(parents=True, exist_ok=True)
            shutil.copy(photo, folder / f"{place}.jpg")
    return tmp_path / "unsorted"


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def test_each_picture_gets_a_line_and_a_bad_one_its_error(falcn, unsorted):
    (unsorted / "0" / "0 torn.jpg").write_bytes(b"not a picture")
    status, out, _ = falcn("cluster", unsorted, "--json", *CLASSIC)
    torn, *lines = map(json.loads, out.splitlines())
    assert status == 1
    assert torn.keys() == {"image", "error"}
    assert lines[0]["image"] == str(unsorted / "0" / "0.jpg")
    assert [line["cluster"] for line in lines] == [0, 1] * 4
    assert all(0 < line["membership"] <= 1 for line in lines)


@pytest.mark.parametrize("options", [(), ("--link",)])
def test_it_writes_a_gallery_and_leaves_the_originals(falcn, unsorted, tmp_path, options):
    before = contents(unsorted)
    assert falcn("cluster", unsorted, "-o", tmp_path / "sorted", *options, *CLASSIC)[0] == 0
    photos = read_gallery(tmp_path / "sorted").photos
    assert [photo.label for photo in photos] == ["group 0"] * 4 + ["group 1"] * 4
    assert sorted(photo.path.read_bytes() for photo in photos) == sorted(data for data, _ in before.values())
    assert sorted(photo.path.stat().st_mtime_ns for photo in photos) == sorted(date for _, date in before.values())
    assert {photo.path.is_symlink() for photo in photos} == {bool(options)}
    assert (tmp_path / "sorted" / "groups.html").read_text().count("<img") == 8
    assert contents(unsorted) == before


def test_files_of_one_name_are_numbered_without_searching(tmp_path, monkeypatch):
    looks, lexists = [], os.path.lexists
    monkeypatch.setattr(os.path, "lexists", lambda path: looks.append(path) or lexists(path))
    names = ["a (3).jpg"] + ["a.jpg"] * 50
    photos = [writing.ClusteredPhoto(tmp_path / str(n) / name, Placement(0, 1, b"")) for n, name in enumerate(names)]
    writing.write_gallery(tmp_path / "sorted", {"group": photos}, link=True)
    assert {link.readlink() for link in (tmp_path / "sorted/group").iterdir()} == {photo.path for photo in photos}
    assert len(looks) < 2 * len(names)


def test_videos_are_not_left_out_in_silence(falcn, gallery, tmp_path):
    (tmp_path / "clip.MP4").touch()
    assert "reads no videos" in falcn("cluster", tmp_path, *CLASSIC)[2]
    shutil.copy(gallery / "cat/near.jpg", tmp_path)
    status, _, errors = falcn("cluster", tmp_path, *CLASSIC)
    assert (status, f"Left out 1 video: {tmp_path / 'clip.MP4'}." in errors) == (0, True)


def test_odd_names_stay_text(falcn, unsorted, tmp_path):
    odd = tmp_path / "odd"
    odd.mkdir()
    for name in ('<b>"\x1b[2J.jpg', os.fsdecode(b"caf\xe9.jpg")):
        shutil.copy(unsorted / "0" / "0.jpg", odd / name)
    status, out, _ = falcn("cluster", odd, "-o", tmp_path / "sorted", *CLASSIC)
    assert status == 0
    assert "\x1b" not in out
    assert "&lt;b&gt;&#34;" in (page := (tmp_path / "sorted" / "groups.html").read_text())
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("target", "cause"), [("unsorted/new", "within"), (".", "not an empty"), ("no/such", "no such")]
)
def test_a_gallery_never_mixes_with_what_is_there(falcn, unsorted, tmp_path, target, cause):
    before = contents(tmp_path)
    status, _, error = falcn("cluster", unsorted, "-o", tmp_path / target, *CLASSIC)
    assert (status, contents(tmp_path)) == (1, before)
    assert cause in error


def test_a_failure_leaves_no_half_gallery(falcn, unsorted, tmp_path, monkeypatch):
    def full_disk(groups):
        raise OSError("No space left on device")

    monkeypatch.setattr(writing, "_sheet", full_disk)
    assert falcn("cluster", unsorted, "-o", tmp_path / "sorted", *CLASSIC)[0] == 1
    assert not any((tmp_path / "sorted").iterdir())


def test_a_folder_without_a_readable_picture(falcn, tmp_path):
    assert "holds no pictures" in falcn("cluster", tmp_path, *CLASSIC)[2]
    (tmp_path / "empty.png").touch()
    status, out, error = falcn("cluster", tmp_path, *CLASSIC)
    assert (status, out) == (1, "")
    assert "empty.png: the file is empty" in error
