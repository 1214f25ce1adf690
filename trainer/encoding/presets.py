"""Which encoders a model uses."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edge_agent.encoders import Encoder

PRESETS = {
    "fast": ("mobilenetv3-small@136",),
    "balanced": ("mobilenetv3-large@148",),
    "accurate": ("dinov2-small@112", "mobilenetv3-large@200"),
}
DEFAULT_PRESET = "balanced"
TEACHER = "dinov2-small@126"


def load_encoders(choices: Sequence[str], weights: Path | None = None) -> list["Encoder"]:
    """The encoders for a built-in's name, a card's name, `timm/NAME` or `FILE.onnx`, each with an optional `@SIZE`."""
    # Imported here because the command's help lists the presets, and must be quick.
    from trainer.encoding.choices import load_encoder

    return list(dict.fromkeys(load_encoder(choice, weights) for choice in dict.fromkeys(choices)))
