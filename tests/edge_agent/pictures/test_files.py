import os
import struct
import subprocess
import sys
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from edge_agent.errors import PictureError
from edge_agent.pictures.files import SUFFIXES, decode_picture, find_files, find_pictures, read_picture
from tests.support.inputs import outcomes_within, saved

NOISE = Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8))
FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP"]
SAMPLES = {kind: saved(NOISE, kind) for kind in FORMATS}


def test_pictures_are_found_in_order_without_clutter_or_loops(tmp_path):
    wanted = ["a/1.JPG", "a/b/2.png", "z.webp"]
    for name in [*wanted, "a/._1.JPG", ".falcn/inbox/3.jpg", "a/@eaDir/4.jpg", "a/Thumbs.db", "notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/b/loop").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to("self")
    assert [path.relative_to(tmp_path).as_posix() for path in find_pictures(tmp_path)] == wanted


def test_links_lead_elsewhere_but_never_back_or_to_what_is_listed_anyway(tmp_path):
    for name in ["gallery/a/1.jpg", "gallery/b/2.jpg", "gallery/.store/3.jpg", "archive/4.jpg", "private.jpg"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    gallery = tmp_path / "gallery"
    links = {"a/up": "../..", "a/b": "../b", "b/a": "../a", "c": ".store", "d": "../archive", "d/back": "../gallery/a"}
    for name, target in (links | {"gone.jpg": "nowhere", "linked.jpg": "../private.jpg"}).items():
        (gallery / name).symlink_to(target)
    os.mkfifo(gallery / "pipe.jpg")
    (gallery / "piped.jpg").symlink_to("pipe.jpg")
    assert list(find_files(gallery, SUFFIXES)) == ["a/1.jpg", "b/2.jpg", "c/3.jpg", "d/4.jpg", "gone.jpg", "linked.jpg"]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_cut_short_is_refused(kind):
    data = saved(NOISE, kind)
    assert decode_picture(data).shape == (64, 64, 3)
    with pytest.raises(PictureError, match="damaged"):
        decode_picture(data[: len(data) // 2])


@pytest.mark.filterwarnings("ignore::UserWarning:PIL.*")
@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(FORMATS), st.dictionaries(st.integers(0, 400), st.integers(0, 255), max_size=4))
def test_a_damaged_header_gives_a_picture_or_a_refusal(kind, damage):
    data = bytearray(SAMPLES[kind])
    for place, value in damage.items():
        data[place] = value
    with suppress(PictureError):
        picture = decode_picture(bytes(data))
        assert (picture.dtype, picture.ndim, picture.shape[2]) == (np.uint8, 3, 3)


def test_each_cause_is_named(tmp_path):
    (tmp_path / "empty.jpg").touch()
    with pytest.raises(PictureError, match="empty"):
        read_picture(tmp_path / "empty.jpg")
    with pytest.raises(PictureError, match="No such file"):
        read_picture(tmp_path / "missing.jpg")
    with pytest.raises(PictureError, match="not a picture"):
        decode_picture(saved(NOISE, "EPS"))


def test_without_its_decoder_a_phones_heic_is_not_called_damaged(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    with pytest.raises(PictureError, match="pip install pi-heif"):
        decode_picture(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")


def jpeg_claiming(width, height, **options):
    """What its data does not cover is grey."""
    return saved(NOISE, "JPEG", **options).replace(
        struct.pack(">BHH", 8, 64, 64), struct.pack(">BHH", 8, height, width)
    )


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + SAMPLES["PNG"][24:29]
    return SAMPLES["PNG"][:12] + header + struct.pack(">I", zlib.crc32(header)) + SAMPLES["PNG"][33:]


def test_the_largest_photos_need_little_memory_and_larger_ones_are_refused(tmp_path):
    expected = {
        jpeg_claiming(8160, 6120): "(765, 1020, 3)",
        jpeg_claiming(16320, 12240): "(765, 1020, 3)",
        jpeg_claiming(20000, 15000): "the picture has 300 megapixels, and the limit is 250",
        jpeg_claiming(65500, 65500): "the picture has 4,290 megapixels, and the limit is 250",
        png_claiming(65500, 65500): "the picture is far over the limit of 128 megapixels",
        jpeg_claiming(20000, 10000, progressive=True): "the picture has 200 megapixels, and the limit is 128",
        png_claiming(13000, 10000): "the picture has 130 megapixels, and the limit is 128",
        png_claiming(12000, 10000): "there is not enough memory for a picture of this size",
        b"": "the file has 2,048 MiB, and the limit is 512",
    }
    paths = [tmp_path / str(number) for number in range(len(expected))]
    for path, data in zip(paths, expected, strict=True):
        path.write_bytes(data)
    os.truncate(paths[-1], 2 << 30)
    setup = "from edge_agent.pictures.files import read_picture"
    assert outcomes_within(100, setup, "read_picture(path).shape", paths) == list(expected.values())


def test_importing_it_leaves_the_programs_own_pillow_alone():
    script = """
import warnings, PIL.Image
PIL.Image.MAX_IMAGE_PIXELS = 1000
import edge_agent.pictures.files
assert PIL.Image.MAX_IMAGE_PIXELS == 1000
assert "PIL" not in str(warnings.filters)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
