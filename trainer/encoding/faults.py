"""Image corruptions for augmentation: what light, lenses, sensors and codecs do to a BGR picture.

Each fault takes a strength from 0 (harmless) to 1 (about as bad as a picture can be and still be read).
"""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_agent.pictures import Image

Fault = Callable[[Image, float, Generator], Image]


def darkness(image: Image, strength: float, rng: Generator) -> Image:
    """Darken the picture, and add the sensor noise that low light shows."""
    return _blend(image, 0.12**strength, _grain(image, rng), rng.uniform(0, 5))


def overexposure(image: Image, strength: float, rng: Generator) -> Image:
    """Brighten the picture until its highlights clip."""
    return _apply_curves(image, _LEVELS * (1 + 1.4 * strength))


def tone_curve(image: Image, strength: float, rng: Generator) -> Image:
    """Change the gamma, as another camera or backlighting does."""
    return _apply_curves(image, 255 * (_LEVELS / 255) ** (2.4 ** (strength * rng.choice([-1, 1]))))


def color_cast(image: Image, strength: float, rng: Generator) -> Image:
    """Shift the white balance: mostly between blue and amber, less between green and magenta."""
    warmth, tint = strength * 0.35 * rng.choice([-1, 1]), strength * rng.uniform(-0.15, 0.15)
    return _apply_curves(image, _LEVELS * np.exp([-warmth, tint, warmth]))


def faded_color(image: Image, strength: float, rng: Generator) -> Image:
    """Desaturate the picture, down to the grey of night vision."""
    gray = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    share = min(1.0, 1.15 * strength)
    return _blend(image, 1 - share, np.asarray(gray), share)


def haze(image: Image, strength: float, rng: Generator) -> Image:
    """Blend in a bright, uneven veil, as fog, flare or a dirty window does."""
    veil = _field(image, rng.uniform(150, 255) - rng.uniform(0, 60, (3, 3)))
    return _blend(image, 1 - 0.7 * strength, veil, 0.7 * strength)


def uneven_light(image: Image, strength: float, rng: Generator) -> Image:
    """Add shadows or vignetting."""
    from_center = np.hypot(*np.mgrid[-1:1:7j, -1:1:7j]) ** 2 / 2
    shade = from_center if rng.random() < 0.5 else rng.random((3, 3))
    return np.asarray(cv2.multiply(image, _field(image, 255 * (1 - 0.9 * strength * shade)), scale=1 / 255))


def occlusion(image: Image, strength: float, rng: Generator) -> Image:
    """Cover parts of the picture with ellipses, as dirt, glare or a finger does."""
    covered, size = image.copy(), np.array(image.shape[1::-1])
    for _ in range(spots := rng.integers(1, 4)):
        center, axes = rng.random(2) * size, rng.uniform(0.1, 0.3, 2) * size * strength / spots**0.5
        color = rng.uniform(0, 255) + rng.uniform(-25, 25, 3)
        cv2.ellipse(covered, (center.tolist(), (2 * axes).tolist(), rng.uniform(0, 180)), color.tolist(), cv2.FILLED)
    return covered


def defocus(image: Image, strength: float, rng: Generator) -> Image:
    """Apply a Gaussian blur, for a lens out of focus."""
    return np.asarray(cv2.GaussianBlur(image, (0, 0), 0.3 + strength * min(image.shape[:2]) / 80))


def motion_blur(image: Image, strength: float, rng: Generator) -> Image:
    """Blur along a random line, as if the camera or the subject had moved."""
    reach = 1 + round(strength * min(image.shape[:2]) / 36)
    angle = rng.uniform(0, np.pi)
    x, y = round(reach * np.cos(angle)), round(reach * np.sin(angle))
    path = np.zeros((2 * abs(y) + 1, 2 * abs(x) + 1), np.float32)
    cv2.line(path, (abs(x) - x, abs(y) - y), (abs(x) + x, abs(y) + y), [1])
    return np.asarray(cv2.filter2D(image, -1, path / path.sum()))


def low_resolution(image: Image, strength: float, rng: Generator) -> Image:
    """Scale the picture down to few pixels, and up again."""
    side = round(160 * 0.3**strength)
    few = cv2.resize(image, (side, side), interpolation=int(rng.choice([cv2.INTER_NEAREST, cv2.INTER_AREA])))
    blocky_or_soft = int(rng.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR]))
    return np.asarray(cv2.resize(few, image.shape[1::-1], interpolation=blocky_or_soft))


def read_noise(image: Image, strength: float, rng: Generator) -> Image:
    """Add Gaussian noise of equal size in light and shade."""
    return _blend(image, 1, _grain(image, rng), 40 * strength)


def shot_noise(image: Image, strength: float, rng: Generator) -> Image:
    """Add noise that grows with the light: as its root for photons, in step with it for an uneven gain."""
    spread = cv2.LUT(image, ((_LEVELS / 255) ** rng.uniform(0.5, 1)).astype(np.float32))
    return _blend(image, 1, np.asarray(spread * _grain(image, rng), np.float32), 80 * strength)


def impulses(image: Image, strength: float, rng: Generator) -> Image:
    """Add salt-and-pepper noise, as dead and hot pixels or bit errors do."""
    corrupted = image.copy()
    units = corrupted.reshape(-1, 3 if rng.random() < 0.6 else 1)
    count = round(0.16 * strength**2 * len(units))
    units[rng.integers(len(units), size=count)] = 255 * rng.integers(2, size=(count, 1))
    return corrupted


def banding(image: Image, strength: float, rng: Generator) -> Image:
    """Add horizontal bands, as row noise or a flickering lamp under a rolling shutter does."""
    bands = rng.standard_normal((max(2, len(image) // int(rng.choice([1, 2, 4, 24]))), 1), np.float32)
    rows = cv2.cvtColor(cv2.resize(bands, image.shape[1::-1]), cv2.COLOR_GRAY2BGR)
    return _blend(image, 1, np.asarray(rows, np.float32), 24 * strength)


def compression(image: Image, strength: float, rng: Generator) -> Image:
    """Add the artefacts of a low-quality JPEG."""
    data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, round(60 * 0.1**strength)])[1]
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))


FAULTS: tuple[Fault, ...] = (
    *(occlusion, uneven_light, haze, color_cast, overexposure, defocus, motion_blur, low_resolution),
    *(darkness, faded_color, tone_curve, shot_noise, read_noise, banding, impulses, compression),
)
"""In the order in which the light meets them."""

_LEVELS = np.arange(256.0)[:, None]


def _apply_curves(image: Image, curves: NDArray[np.floating]) -> Image:
    """Map each level through one curve, or one for each channel."""
    return np.asarray(cv2.LUT(image, np.clip(np.rint(curves), 0, 255).astype(np.uint8)[:, None]))


def _blend(image: Image, weight: float, other: NDArray[np.uint8 | np.float32], other_weight: float) -> Image:
    return np.asarray(cv2.addWeighted(image, weight, other, other_weight, 0, dtype=cv2.CV_8U))


def _field(image: Image, levels: NDArray[np.floating]) -> Image:
    """A smooth grey picture through a coarse grid of levels."""
    gray = cv2.resize(levels.astype(np.uint8), image.shape[1::-1])
    return np.asarray(cv2.cvtColor(gray, cv2.COLOR_GRAY2BGR))


def _grain(image: Image, rng: Generator) -> NDArray[np.float32]:
    """Unit noise for each value. A slice of one long draw is as good as a fresh one, and free."""
    start = rng.integers(_GRAIN_STARTS)
    return _noise(image.size.bit_length())[start : start + image.size].reshape(image.shape)


_GRAIN_STARTS = 1 << 20


@cache
def _noise(bits: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal((1 << bits) + _GRAIN_STARTS, np.float32)
