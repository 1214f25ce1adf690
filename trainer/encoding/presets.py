"""Which encoders a model uses."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edge_agent.errors import FalcnError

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
    """The encoders for `classic`, for a card's name, or for `NAME@SIZE`."""
    return [_load(choice, weights) for choice in dict.fromkeys(choices)]


def _load(choice: str, weights: Path | None) -> "Encoder":
    # Imported here because the command's help lists the presets, and must be quick.
    from edge_agent.encoders import Encoder, classic
    from trainer.encoding import cards
    from trainer.graphs.networks import build_network
    from trainer.graphs.quantizing import quantize
    from trainer.graphs.tuning import tune

    if choice == classic.NAME:
        return Encoder(classic.NAME, classic.SIZE)
    name, _, side = choice.partition("@")
    if name not in cards.card_names():
        raise FalcnError(
            f"no encoder is named '{choice}': choose from {', '.join([classic.NAME, *cards.card_names()])}"
        )
    if side and not (side.isdecimal() and 32 <= int(side) <= 1024):
        raise FalcnError(f"the size in '{choice}' must be a number of pixels from 32 to 1024")
    card = cards.read_card(name)
    size = int(side or card.size)
    network = build_network(cards.read_graph(name), cards.fetch_weights(card, weights), card, size)
    return Encoder(name, size, quantize(tune(network)))
