"""However a picture is stored, it decodes to what it shows."""

import struct
import subprocess

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from edge_agent.pictures.files import decode_picture
from tests.support.inputs import saved
from tests.support.waiting import program

COLORS = np.array([[[200, 40, 40], [40, 180, 60], [30, 60, 200]], [[220, 200, 50], [20, 20, 20], [255] * 3]], np.uint8)
CHART = Image.fromarray(COLORS).resize((96, 64), Image.Resampling.NEAREST)
GREY = CHART.convert("L")
LEVELS = np.asarray(GREY, np.uint16)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def assert_shows(data, expected):
    """Compares the middles of the chart's fields, since lossy formats blur their edges."""
    picture, expected = decode_picture(data), np.asarray(expected.convert("RGB"))[..., ::-1]
    assert (picture.shape, picture.dtype) == (expected.shape, np.uint8)
    assert np.abs(picture.astype(int) - expected)[16::32, 16::32].max() <= 6


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP", "PPM"])
def test_each_format_in_color_and_in_grey(kind):
    assert_shows(saved(CHART, kind), CHART)
    assert_shows(saved(GREY, kind), GREY)


@pytest.mark.parametrize(
    ("picture", "kind", "options"),
    [
        (CHART, "JPEG", {"progressive": True}),
        (CHART, "JPEG", {"icc_profile": SRGB}),
        (CHART, "JPEG", {"icc_profile": b"junk", "exif": b"Exif\0\0junk"}),
        (CHART, "PNG", {"icc_profile": b"junk", "exif": b"Exif\0\0junk"}),
        (CHART, "WEBP", {"exif": b"junkjunkjunk"}),
        (CHART, "MPO", {"save_all": True, "append_images": [GREY.convert("RGB")]}),
        (CHART, "WEBP", {"save_all": True, "append_images": [GREY]}),
        (CHART.convert("CMYK"), "JPEG", {}),
        (CHART.convert("CMYK"), "TIFF", {}),
        (CHART.quantize(), "PNG", {}),
    ],
)
def test_other_ways_to_store_colors(picture, kind, options):
    assert_shows(saved(picture, kind, **options), CHART)


@pytest.mark.parametrize(
    ("levels", "kind"),
    [
        (LEVELS * 257, "PNG"),
        ((LEVELS * 257).astype(">u2"), "TIFF"),
        (LEVELS * 257, "PPM"),
        (LEVELS * 16, "TIFF"),
        (LEVELS.astype(np.float32) / 255, "TIFF"),
    ],
)
def test_deep_greys_are_scaled_and_not_cut_off(levels, kind):
    assert_shows(saved(Image.fromarray(levels), kind), GREY)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "CMYK"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_undone(kind, orientation):
    exif, pixels = Image.Exif(), np.asarray(CHART)
    exif[ExifTags.Base.Orientation] = orientation
    # The standard names the sides at which the stored picture's first row and first column are to appear.
    pixels = pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels
    pixels = pixels[::-1] if orientation in (3, 4, 7, 8) else pixels
    stored = Image.fromarray(pixels.swapaxes(0, 1) if orientation > 4 else pixels)
    stored, kind = (stored.convert(kind), "JPEG") if kind == "CMYK" else (stored, kind)
    assert_shows(saved(stored, kind, exif=exif), CHART)


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "AVIF", "TIFF"])
def test_what_is_transparent_is_white_whatever_hides_there(kind):
    pixels, expected = np.array(CHART.convert("RGBA")), np.array(CHART)
    pixels[:32, :32, 3], expected[:32, :32] = 0, 255
    pixels[32:, 32:64, 3], expected[32:, 32:64] = 128, 137
    assert_shows(saved(Image.fromarray(pixels), kind), Image.fromarray(expected))


@pytest.mark.parametrize("stored", [CHART, CHART.quantize(), GREY, Image.fromarray(LEVELS * 257)])
def test_a_transparent_color_is_white(stored):
    expected = (CHART if stored.mode in ("RGB", "P") else GREY).copy()
    expected.paste("white", (0, 0, 32, 32))
    assert_shows(saved(stored, "PNG", transparency=stored.getpixel((0, 0))), expected)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_color_profile_is_applied(kind):
    swapped = SRGB.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    assert_shows(saved(Image.fromarray(np.asarray(CHART)[..., ::-1]), kind, icc_profile=swapped), CHART)


def test_a_webcams_jpeg_without_huffman_tables_and_with_stray_bytes():
    data = saved(CHART, "JPEG")
    assert_shows(data[: data.index(b"\xff\xc4")] + b"\0\0" + data[data.index(b"\xff\xda") :] + bytes(99), CHART)


def test_a_phones_heic_is_read_and_turned_once(tmp_path):
    pytest.importorskip("pi_heif")
    CHART.transpose(Image.Transpose.ROTATE_270).save(tmp_path / "in.png")
    encode = [program("ffmpeg"), "-v", "error", "-i", "in.png", "-c:v", "libx265", "-pix_fmt", "yuv420p"]
    subprocess.run([*encode, "-color_range", "pc", "-vf", "scale=out_range=pc", "out.mp4"], cwd=tmp_path, check=True)
    assert_shows(heic_of((tmp_path / "out.mp4").read_bytes(), 64, 96, quarter_turns=1), CHART)


def heic_of(mp4, width, height, quarter_turns):
    """A video's only frame in the boxes of a HEIC, since the library that reads those cannot write them."""

    def box(name, *contents):
        return struct.pack(">I", 8 + sum(map(len, contents))) + name + b"".join(contents)

    def found(name):
        start = mp4.index(name) - 4
        return mp4[start : start + int.from_bytes(mp4[start : start + 4], "big")]

    start, frame, plain = box(b"ftyp", b"heic\0\0\0\0mif1heic"), found(b"mdat"), bytes(4)
    facts = found(b"hvcC"), box(b"ispe", plain, struct.pack(">II", width, height)), box(b"irot", bytes([quarter_turns]))
    meta = [
        box(b"hdlr", plain, plain, b"pict", bytes(13)),
        box(b"pitm", plain, b"\0\1"),
        box(b"iloc", plain, struct.pack(">BBHHHHII", 0x44, 0, 1, 1, 0, 1, len(start) + 8, len(frame) - 8)),
        box(b"iinf", plain, b"\0\1", box(b"infe", b"\2\0\0\0\0\1\0\0hvc1\0")),
        box(b"iprp", box(b"ipco", *facts), box(b"ipma", plain, struct.pack(">IHB", 1, 1, 3), b"\x81\x02\x83")),
    ]
    return start + frame + box(b"meta", plain, *meta)


@pytest.mark.parametrize(
    ("size", "kept"),
    [
        ((1, 1), (1, 1)),
        ((1920, 1080), (1920, 1080)),
        ((2000, 1200), (1000, 600)),
        ((1200, 2001), (600, 1001)),
        ((20000, 30), (20000, 30)),
    ],
)
@pytest.mark.parametrize(("mode", "kind"), [("L", "JPEG"), ("CMYK", "JPEG"), ("RGB", "BMP")])
def test_only_pictures_with_pixels_to_spare_are_shrunk_and_all_formats_alike(size, kept, mode, kind):
    data = saved(Image.new(mode, size), kind)
    assert decode_picture(data).shape[1::-1] == kept
    assert decode_picture(data, side=None).shape[1::-1] == size
