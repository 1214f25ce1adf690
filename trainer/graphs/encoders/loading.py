"""From what a user types after `--encoder` to the encoder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import onnx

from edge_agent.encoders import Encoder
from edge_agent.encoders.built_in import BUILT_IN
from edge_agent.errors import FalcnError, ModelError
from edge_agent.pictures.cleaning import clean
from edge_agent.storage import StrPath
from trainer.caches import cached_network
from trainer.gallery.samples import photograph
from trainer.graphs import graph_optimization
from trainer.graphs.encoders import cards, siglip
from trainer.graphs.encoders.compression import compress_encoder
from trainer.graphs.encoders.importing import SIZES, Levels, import_network, read_network
from trainer.graphs.encoders.pretrained import build_network, weigh_middle
from trainer.graphs.quantization import quantize

_TIMM, _FILE = "timm/", ".onnx"
_TRIAL_PICTURES = ("astronaut", "coffee", "rocket")


def load_encoder(choice: str, weights: Path | None = None) -> Encoder:
    """Load and compress the encoder for one choice, as `load_encoders` describes, or raise `FalcnError`."""
    name, size = _split(choice)
    if name in BUILT_IN:
        return Encoder(name, size or BUILT_IN[name].size)
    if name.lower().endswith(_FILE):
        with _prefix_errors(choice):
            model = read_network(Path(name).expanduser())
            return _compressed(Path(name).name, *import_network(model, size, Levels.stated_in(model)))
    if name.startswith(_TIMM):
        with _prefix_errors(choice):
            return _compressed(name, *_from_timm(name.removeprefix(_TIMM), size, weights))
    if name not in cards.card_names():
        names = ", ".join([*BUILT_IN, *cards.card_names()])
        raise FalcnError(f"no encoder is named '{choice}': choose from {names}, or give timm/NAME or FILE.onnx")
    card = cards.read_card(name)
    if card.span:
        return _siglip(name, card, size or card.size, weights)
    size, checkpoint = size or card.size, cards.fetch_weights(card, weights)
    with _prefix_errors(choice):
        return _compressed(name, weigh_middle(build_network(cards.read_graph(name), checkpoint, card, size)), size)


def _split(choice: str) -> tuple[str, int | None]:
    if "@" not in choice or choice.lower().endswith(_FILE):
        return choice, None
    name, _, side = choice.rpartition("@")
    if not (side.isdecimal() and len(side) < 5 and int(side) in SIZES):
        raise FalcnError(f"the size in '{choice}' must be a number of pixels from {SIZES[0]} to {SIZES[-1]}")
    return name, int(side)


def _from_timm(name: str, size: int | None, weights: Path | None) -> tuple[onnx.ModelProto, int]:
    try:
        from trainer.graphs.encoders.tracing import timm_network
    except ModuleNotFoundError as error:
        raise FalcnError(f'it needs {error.name}: in falcn\'s folder, run `pip install ".[tune]"`') from error
    return timm_network(name, size, weights)


def _siglip(name: str, card: cards.Card, size: int, weights: Path | None) -> Encoder:
    """Its float weights are large and slow to convert, so only the finished graph is kept."""
    if size % siglip.PATCH:
        raise FalcnError(f"the size of {name} must be a multiple of {siglip.PATCH}, not {size}")
    sources = b"".join(Path(str(module.__file__)).read_bytes() for module in (siglip, graph_optimization))

    def build() -> bytes:
        return quantize(graph_optimization.optimize(siglip.siglip_network(cards.fetch_span(card, weights), size)))

    return Encoder(name, size, cached_network(f"{name}-{size}", f"{card.sha256}".encode() + sources, build))


def _compressed(name: str, network: onnx.ModelProto, size: int) -> Encoder:
    return Encoder(name, size, compress_encoder(network, [clean(photograph(thing), size) for thing in _TRIAL_PICTURES]))


@contextmanager
def _prefix_errors(choice: str) -> Iterator[None]:
    """Turn whatever goes wrong with a network into one line that names it."""
    try:
        yield
    except OSError as error:
        raise FalcnError(f"{choice}: {error.strerror or error}") from error
    except Exception as error:  # the errors of onnx, onnxruntime, timm and torch share no base class
        cause = " ".join(str(error).split())[:400]
        if isinstance(error, FalcnError) and not isinstance(error, ModelError):
            raise type(error)(f"{choice}: {cause}") from error
        hint = " at that size, which may be too small" if _split(choice)[1] else ""
        raise FalcnError(f"{choice} cannot be run{hint}: {cause}") from error


def load_encoders(choices: Sequence[StrPath], weights: StrPath | None = None) -> list[Encoder]:
    """Load an encoder for each built-in's name, card's name, `timm/NAME` or `FILE.onnx`, with an optional `@SIZE`.

    Networks' weights come from the folder `weights`, or else from the model hub.
    """
    folder = Path(weights) if weights else None
    return list(dict.fromkeys(load_encoder(choice, folder) for choice in dict.fromkeys(map(str, choices))))
