"""Which encoders a model uses."""

from typing import NamedTuple


class Preset(NamedTuple):
    """The network that looks at every picture, a larger one that confirms labels, and those for plain search."""

    encoder: str
    second_look: str | None = None
    without_labels: tuple[str, ...] = ()

    def encoders_for(self, has_labels: bool) -> tuple[str, ...]:
        """Give the encoders whose features are searched. Without labels, a second look has nothing to confirm."""
        return (self.encoder,) if has_labels or not self.without_labels else self.without_labels


PRESETS = {
    "fast": Preset("mobilenetv3-small@136"),
    "balanced": Preset("mobilenetv3-large@148"),
    "accurate": Preset("mobilenetv3-large@148", "siglip-base@160", ("dinov2-small@112", "mobilenetv3-large@200")),
}
DEFAULT_PRESET = "balanced"
TEACHER = "dinov2-small@126"
