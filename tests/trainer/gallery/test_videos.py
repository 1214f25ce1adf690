import os
import subprocess

import numpy as np
import pytest

from edge_agent import Recognizer
from edge_agent.errors import PictureError
from edge_agent.pictures.files import read_picture
from tests.support.models import CLASSIC
from tests.support.waiting import program
from trainer.gallery.folder import list_photos, read_gallery
from trainer.gallery.videos import MOST_PHOTOS
from trainer.training import train


def film(path, frames, *options, rate=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    source = f"-f rawvideo -pix_fmt bgr24 -s {frames[0].shape[1]}x{frames[0].shape[0]} -r {rate} -i -".split()
    subprocess.run(
        [program("ffmpeg"), "-v", "error", *source, *options, path], input=np.array(frames).tobytes(), check=True
    )
    return path


def ramp(count):
    """Each frame is 10 levels brighter than the last."""
    return [np.full((32, 48, 3), 10 * number % 250, np.uint8) for number in range(count)]


@pytest.mark.parametrize(
    ("name", "options"), [("a.MP4", []), (os.fsdecode(b"caf\xe9.avi"), []), ("browser.webm", ["-live", "1"])]
)
def test_a_video_gives_two_photos_a_second_each_with_its_own_name(tmp_path, name, options):
    film(tmp_path / "mug" / name, ramp(20), *options)
    photos = list_photos(tmp_path)
    assert [(photo.label, photo.name.partition("#")[2]) for photo in photos] == [
        ("mug", f"t={moment}") for moment in (0.2, 0.7, 1.2, 1.7)
    ]
    assert [photo.read().mean() for photo in photos] == pytest.approx([20, 70, 120, 170], abs=4)


@pytest.mark.parametrize(("frames", "count"), [(1, 1), (100, MOST_PHOTOS)])
def test_any_length_gives_a_bounded_number(tmp_path, frames, count):
    film(tmp_path / "clip.avi", ramp(frames), rate=5)
    assert len([photo.read() for photo in list_photos(tmp_path)]) == count


def test_a_phones_upright_video_is_upright(tmp_path):
    path = film(tmp_path / "clip.mov", ramp(2))
    data, one = path.read_bytes(), 1 << 16
    plain, turned = (np.array(row, ">i4").tobytes() for row in ([one, 0, 0, 0, one], [0, one, 0, -one, 0]))
    track = data.index(b"tkhd")
    path.write_bytes(data[:track] + data[track:].replace(plain, turned, 1))
    assert list_photos(tmp_path)[0].read().shape == (48, 32, 3)


def test_a_damaged_video_is_one_photo_that_says_so_and_a_live_photo_counts_once(tmp_path):
    for name in ("IMG_1.HEIC", "IMG_1.MOV", "IMG_2.MOV"):
        (tmp_path / name).write_bytes(b"junk")
    photos = list_photos(tmp_path)
    assert [photo.file for photo in photos] == ["IMG_1.HEIC", "IMG_2.MOV"]
    with pytest.raises(PictureError, match="not a video"):
        photos[1].read()


def test_a_file_name_or_a_table_labels_every_frame(tmp_path):
    film(tmp_path / "mug (2).avi", ramp(10))
    (tmp_path / "labels.csv").write_text("image,label\nmug (2).avi,cup")
    assert [photo.label for photo in read_gallery(tmp_path, "filenames").photos] == ["mug", "mug"]
    assert [photo.label for photo in read_gallery(tmp_path, tmp_path / "labels.csv").photos] == ["cup", "cup"]


def test_labels_are_learned_from_videos_alone(tmp_path, gallery, sights):
    for label, sight in sights.items():
        film(tmp_path / "videos" / label / "clip.mp4", [sight[:100, pan : pan + 120] for pan in range(0, 40, 2)])
    train(tmp_path / "videos", tmp_path / "model.falcn", CLASSIC)
    recognizer = Recognizer.load(tmp_path / "model.falcn")
    for label in sights:
        result = recognizer.recognize(read_picture(gallery / label / "whole.jpg"), top=4)
        assert result.candidates[0].label == label
        assert {neighbor.image for neighbor in result.neighbors} == {
            f"{label}/clip.mp4#t={n + 0.2:g}" for n in (0, 0.5, 1, 1.5)
        }
