import cv2
import numpy as np
import pytest

from edge_agent.errors import PictureError
from edge_agent.pictures.files import decode_picture, find_pictures, read_picture

NOISE = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)


def test_pictures_are_found_in_order_without_clutter_or_loops(tmp_path):
    wanted = ["a/1.JPG", "a/b/2.png", "z.webp"]
    for name in [*wanted, "a/._1.JPG", ".falcn/inbox/3.jpg", "a/@eaDir/4.jpg", "a/Thumbs.db", "notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/b/loop").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to("self")
    assert [path.relative_to(tmp_path).as_posix() for path in find_pictures(tmp_path)] == wanted


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_a_file_cut_short_is_refused(suffix):
    data = cv2.imencode(suffix, NOISE)[1].tobytes()
    assert decode_picture(data).shape == NOISE.shape
    with pytest.raises(PictureError, match="damaged"):
        decode_picture(data[: len(data) // 2])


def test_each_cause_is_named(tmp_path):
    (tmp_path / "empty.jpg").touch()
    with pytest.raises(PictureError, match="empty"):
        read_picture(tmp_path / "empty.jpg")
    with pytest.raises(PictureError, match="No such file"):
        read_picture(tmp_path / "missing.jpg")


def test_a_phones_heic_is_not_called_damaged():
    with pytest.raises(PictureError, match="HEIC"):
        decode_picture(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
