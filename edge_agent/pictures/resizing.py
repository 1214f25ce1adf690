"""Smaller copies of pictures."""

import cv2
import numpy as np

from edge_agent.pictures import Image

_LONGEST_SIDE = 640
_LARGEST_BYTES = 120_000
"""Hosted brokers often hang up on a message over 128 KiB."""


def small_jpeg(image: Image, side: int = _LONGEST_SIDE, most_bytes: int = _LARGEST_BYTES) -> bytes:
    """Encode a picture as a JPEG that is small enough for any MQTT broker."""
    small = fit_within(image, side)
    for quality in (80, 50, 25, 10):
        jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
        if len(jpeg) <= most_bytes:
            break
    return jpeg


def fit_within(photo: Image, longest: int) -> Image:
    """Scale a photo down so that no side exceeds `longest` pixels. A smaller one is returned as it is."""
    scale = longest / max(photo.shape[:2])
    if scale >= 1:
        return photo
    size = [max(1, round(side * scale)) for side in photo.shape[1::-1]]
    return np.asarray(cv2.resize(photo, size, interpolation=cv2.INTER_AREA))
