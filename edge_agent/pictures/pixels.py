"""From an opened picture file to what a viewer would show of it: upright, in sRGB, and on white where transparent."""

import io
import struct
from contextlib import suppress
from functools import lru_cache

import cv2
import numpy as np
from PIL import ExifTags, ImageCms
from PIL import Image as Pillow
from PIL.Image import Transpose

from edge_agent.pictures import Image

_REDUCED = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}
_UPRIGHT = {
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_270,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_90,
}
_SENSOR_LEVELS = 4096
"""Industrial cameras put 10 or 12 bits into a 16-bit file, which would be black if taken at its word."""
_UNSEEN_LEVELS = 2


def render(picture: Pillow.Image, reduction: int) -> Image:
    """Convert an opened `picture` to upright BGR pixels, `reduction` times fewer each way (a power of 2)."""
    picture.load()  # a TIFF turns itself upright now, and a PNG finds the EXIF behind its pixels
    turn = _exif_transpose(picture)
    small = _in_eight_bits(picture)
    small = small.reduce(reduction) if reduction > 1 else small
    small = small if turn is None else small.transpose(turn)
    return np.asarray(cv2.cvtColor(np.asarray(_on_white(small, _profile(picture))), cv2.COLOR_RGB2BGR), np.uint8)


def render_jpeg(header: Pillow.Image, data: bytes, reduction: int) -> Image:
    """Decode a JPEG's bytes to what `render` would give. OpenCV shrinks it while decoding, which saves two copies."""
    while_decoding = min(reduction, max(_REDUCED))
    image = cv2.imdecode(np.frombuffer(data, np.uint8), _REDUCED[while_decoding])
    if image is None:
        raise ValueError("the JPEG is damaged")
    if reduction == while_decoding and not _to_srgb(_profile(header), header.mode):
        return np.asarray(image, np.uint8)
    picture = Pillow.fromarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).convert(header.mode)
    picture.info["icc_profile"] = _profile(header)
    return render(picture, reduction // while_decoding)


def _exif_transpose(picture: Pillow.Image) -> Transpose | None:
    with suppress(SyntaxError, struct.error):  # damaged EXIF does not spoil the pixels
        return _UPRIGHT.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def _in_eight_bits(picture: Pillow.Image) -> Pillow.Image:
    if picture.mode[0] in "IF":  # grey in 16 bits or more, which Pillow would cut off at 255
        levels = np.nan_to_num(np.array(picture, np.float32), copy=False, posinf=0, neginf=0)
        most = max(float(levels.max()), 1.0)
        white = 65535 if _SENSOR_LEVELS <= most <= 65535 else most
        if "transparency" in picture.info:
            levels[levels == picture.info["transparency"]] = white
        return Pillow.fromarray(cv2.convertScaleAbs(levels.clip(0, out=levels), alpha=255 / white))
    mode = "RGBA" if picture.has_transparency_data else picture.mode if picture.mode in ("L", "CMYK") else "RGB"
    return picture if picture.mode == mode else picture.convert(mode)


def _on_white(picture: Pillow.Image, profile: bytes) -> Pillow.Image:
    colors = picture.convert("RGB") if picture.mode == "RGBA" else picture
    transform = _to_srgb(profile, colors.mode)
    colors = transform.apply(colors) if transform else colors.convert("RGB")
    if picture.mode != "RGBA":
        return colors
    return Pillow.composite(colors, Pillow.new("RGB", picture.size, "white"), picture)


def _profile(picture: Pillow.Image) -> bytes:
    return bytes(picture.info.get("icc_profile") or b"")


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is missing, unusable, or sRGB under any of its names."""
    with suppress(ImageCms.PyCMSError):
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
        chart = Pillow.frombytes(mode, (16, 16), np.random.default_rng(0).bytes(256 * len(mode)))
        if cv2.absdiff(np.asarray(transform.apply(chart)), np.asarray(chart.convert("RGB"))).max() > _UNSEEN_LEVELS:
            return transform
    return None
