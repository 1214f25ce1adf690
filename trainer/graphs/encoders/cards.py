"""Model cards of the pretrained networks that falcn knows, and fetching their weights."""

import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from pathlib import Path

import msgspec
import numpy as np

from edge_agent.errors import FalcnError
from trainer.arrays import Array

log = logging.getLogger(__name__)

WEIGHTS_FILE = "model.safetensors"
_CARDS = files("falcn_models")
_PATIENCE = 60.0
"""Seconds without a byte after which a download has failed."""


class WeightsUnavailableError(FalcnError):
    """A network's weights are not on this machine, and the hub did not give them."""


class Cost(msgspec.Struct, frozen=True):
    """A network's measured cost at the card's size: latency for a picture on one thread, and its size in a model."""

    milliseconds: float
    megabytes: float
    processor: str


class Card(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where a network's weights come from, and how it wants its pictures: RGB from 0 to 1, less `mean`, over `std`.

    A card that was written without the weights at hand pins no `revision` or `sha256`.
    """

    repository: str
    revision: str = "main"
    sha256: str | None = None
    license: str
    size: int
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    span: tuple[int, int] | None = None
    """Where the weights start and end in a file that holds others too. `sha256` then covers the header and them."""
    cost: Cost | None = None


def card_names() -> list[str]:
    """List the names of the networks that have a card."""
    return sorted(entry.name.removesuffix(".toml") for entry in _CARDS.iterdir() if entry.name.endswith(".toml"))


def read_card(name: str) -> Card:
    """Read the card of the network with this name."""
    return msgspec.toml.decode(_CARDS.joinpath(f"{name}.toml").read_bytes(), type=Card)


def read_graph(name: str) -> str:
    """Read a card's network in ONNX's text form, with each weight as an input."""
    return _CARDS.joinpath(f"{name}.onnxtxt").read_text("utf-8")


def fetch_weights(card: Card, folder: Path | None = None) -> bytes:
    """Give the bytes of a card's safetensors file, from `folder` if given, else from the hub's cache or the hub."""
    if folder is not None and not folder.is_dir():
        raise FalcnError(f"{folder}: no such folder of weights")
    if card.sha256 is None:
        path = named_weights(folder, card.repository.partition("/")[2]) if folder else _download(card)
        log.warning("%s has no known checksum, so only the shapes of its weights are checked", card.repository)
        return path.read_bytes()
    for path in sorted(folder.rglob("*.safetensors")) if folder else [_download(card)]:
        weights = path.read_bytes()
        if hashlib.sha256(weights).hexdigest() == card.sha256:
            return weights
    if folder:
        raise FalcnError(
            f"no .safetensors file in {folder} has the checksum of {card.repository}: get it from {_url(card)}"
        )
    raise FalcnError(f"{path} has the wrong checksum: delete {path.resolve()}, and it is downloaded again")


def fetch_span(card: Card, folder: Path | None = None) -> dict[str, Array]:
    """Give the float32 weights in a card's `span` by name, from a file in `folder` if given, else from the hub."""
    if folder is not None and not folder.is_dir():
        raise FalcnError(f"{folder}: no such folder of weights")
    files = sorted(folder.rglob("*.safetensors")) if folder else []
    for read in [partial(_read_range, path) for path in files] if folder else [partial(_download_range, card)]:
        if weights := _excerpt(card, read):
            return weights
    if folder:
        raise FalcnError(
            f"no .safetensors file in {folder} has the checksum of {card.repository}: get it from {_url(card)}"
        )
    raise WeightsUnavailableError(f"the download of {card.repository} has the wrong checksum: try again")


def _excerpt(card: Card, read: Callable[[int, int], bytes]) -> dict[str, Array]:
    """A safetensors file is its header's length, that header as JSON, and the tensors. The checksum covers both."""
    assert card.span
    (first, last), start = card.span, 8 + int.from_bytes(read(0, 8), "little")
    if start > first:
        return {}
    checksum, data = hashlib.sha256(header := read(8, start)), read(first, last)
    checksum.update(data)
    if checksum.hexdigest() != card.sha256:
        return {}
    places = {name: entry for name, entry in msgspec.json.decode(header).items() if "data_offsets" in entry}
    return {
        name: np.ndarray(entry["shape"], "<f4", data, start + entry["data_offsets"][0] - first)
        for name, entry in places.items()
        if first <= start + entry["data_offsets"][0] < last
    }


def _read_range(path: Path, start: int, end: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(end - start)


def _download_range(card: Card, start: int, end: int) -> bytes:
    import huggingface_hub as hub

    with _reaching_hub(card):
        url = hub.hf_hub_url(card.repository, WEIGHTS_FILE, revision=card.revision)
        response = hub.get_session().get(url, headers={"Range": f"bytes={start}-{end - 1}"}, timeout=_PATIENCE)
        return bytes(response.raise_for_status().content)


def _url(card: Card) -> str:
    return f"https://huggingface.co/{card.repository}/resolve/{card.revision}/{WEIGHTS_FILE}"


def named_weights(folder: Path, name: str) -> Path:
    """Give the path of `name`.safetensors in a folder, or raise. Weights without a known checksum are found so."""
    path = folder / f"{name}.safetensors"
    if not path.is_file():
        raise FalcnError(f"{path}: no such file of weights")
    return path


def _download(card: Card) -> Path:
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(card.repository, WEIGHTS_FILE, revision=card.revision), str):
        return Path(cached)
    with _reaching_hub(card):
        # One question first: the download itself would go on retrying for half a minute without a network.
        hub.get_hf_file_metadata(hub.hf_hub_url(card.repository, WEIGHTS_FILE, revision=card.revision))
        return Path(hub.hf_hub_download(card.repository, WEIGHTS_FILE, revision=card.revision))


@contextmanager
def _reaching_hub(card: Card) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the system's
        raise WeightsUnavailableError(
            f"cannot download {card.repository} from the model hub ({type(error).__name__}): check the network, "
            "give --weights FOLDER, or use --encoder classic, which needs no download"
        ) from error
