"""A sample gallery, made from the photographs that scikit-image ships."""

from importlib.resources import files
from pathlib import Path

import cv2

from edge_agent.pictures import Image
from edge_agent.pictures.files import decode_picture

TAUGHT = {
    "astronaut": "astronaut.png",
    "cat": "chelsea.png",
    "coffee": "coffee.png",
    "motorcycle": "motorcycle_left.png",
    "rocket": "rocket.jpg",
}
UNTAUGHT = {"the moon": "moon.png", "handwriting": "text.png"}
"""Training never sees these, not even among its generic strangers."""

_GALLERY_VIEWS = {
    "whole": (1.0, 0.5, 0.5),
    "left": (0.75, 0.1, 0.3),
    "right": (0.75, 0.9, 0.7),
    "near": (0.6, 0.5, 0.4),
}


def photograph(thing: str) -> Image:
    """Give the BGR sample photo of a thing in `TAUGHT` or `UNTAUGHT`."""
    return decode_picture(files("skimage.data").joinpath((TAUGHT | UNTAUGHT)[thing]).read_bytes())


def write_gallery(folder: Path) -> None:
    """Write the sample gallery into `folder`: a sub-folder of four crops for each taught thing."""
    for label in TAUGHT:
        (folder / label).mkdir(parents=True)
        for name, view in _GALLERY_VIEWS.items():
            (folder / label / f"{name}.jpg").write_bytes(
                cv2.imencode(".jpg", crop_view(photograph(label), *view))[1].tobytes()
            )


def crop_view(photo: Image, share: float, across: float, down: float) -> Image:
    """Crop `share` of a photo's width and height. `across` and `down`, from 0 to 1, place the crop within the photo."""
    height, width = (round(share * side) for side in photo.shape[:2])
    top, left = round(down * (photo.shape[0] - height)), round(across * (photo.shape[1] - width))
    return photo[top : top + height, left : left + width]
