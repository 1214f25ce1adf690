"""The manifest of a model file: its format, encoders, labels, calibration and parts."""

from typing import Annotated

from msgspec import Meta, Struct

FORMAT = 2
"""Format 1 has no prototypes, label offsets or second look."""
MOST_ENCODERS = 16

Checksum = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
Level = Annotated[int, Meta(ge=0, le=255)]


class Part(Struct, frozen=True):
    """The checksum of one member of the archive, and its size in bytes."""

    sha256: Checksum
    size: Annotated[int, Meta(ge=0)]


class EncoderEntry(Struct, frozen=True):
    """An encoder, the side of the cleaned picture that it takes, and the name of its graph's part if it has one."""

    name: str
    size: Annotated[int, Meta(ge=32, le=1024)]
    part: str | None


class Label(Struct, frozen=True, omit_defaults=True):
    """A thing that the model can name, and its other columns in the labels table."""

    name: str
    details: dict[str, str] = {}


class Scale(Struct, frozen=True, omit_defaults=True):
    """The calibration of one look. Its evidence scores 0.5 at `threshold`, and each `spread` adds 1 to the log odds."""

    threshold: float
    spread: Annotated[float, Meta(gt=0)]
    offsets: list[float] = []
    """What each label adds to the threshold."""
    carry: float = 1.0
    """The weight of the earlier scorer's evidence beside the prototype's: the RBF network's, or the first look's."""


class SecondLook(Struct, frozen=True):
    """A larger network, which decides when the first look's margin over its threshold lies within `doubt`."""

    encoder: EncoderEntry
    scale: Scale
    doubt: tuple[float, float]


class Framing(Struct, frozen=True):
    """The typical aspect ratio, fill and backdrop of the gallery's photos, which crops of a frame imitate."""

    aspect: Annotated[float, Meta(gt=0)] = 1.0
    """Width over height."""
    fill: Annotated[float, Meta(gt=0, le=1)] = 0.85
    """The share of a photo's width or height that its thing takes."""
    backdrop: tuple[Level, Level, Level] | None = None
    """The plain BGR colour behind the things, if most photos have one."""
    cropped: bool = False
    """Whether the things were small in their photos, which training therefore cropped."""


class Manifest(Struct, frozen=True):
    """The file's `manifest.json`."""

    format: int
    encoders: Annotated[list[EncoderEntry], Meta(min_length=1, max_length=MOST_ENCODERS)]
    labels: list[Label]
    scale: Scale
    """For the labels' evidence or, in a model without labels, for the nearest photo's cosine."""
    parts: dict[str, Part]
    framing: Framing = Framing()
    keypoint_scale: Scale | None = None
    """For the logarithm of an alignment's evidence, in a model that has keypoints."""
    vote: bool = False
    """Whether each encoder has a projection and a head of its own, and the majority names the label."""
    second_look: SecondLook | None = None

    @property
    def all_encoders(self) -> list[EncoderEntry]:
        """The `encoders`, and then any second look's."""
        return [*self.encoders, self.second_look.encoder] if self.second_look else self.encoders
