"""The pictures that the user is asking about, and spoiling them as a bad camera would."""

import secrets
import threading
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from edge_agent.pictures import Image
from edge_agent.pictures.resizing import fit_within
from trainer.encoding import faults
from trainer.studio.library import GoneError

Strength = Annotated[float, Meta(ge=0, le=1)]

_KEPT = 8
_CAMERA_SIDE = 640


class Corruption(Struct, frozen=True):
    """The strength of each camera fault, from 0 to 1."""

    noise: Strength = 0.0
    darkness: Strength = 0.0
    blur: Strength = 0.0

    def of(self, picture: Image) -> Image:
        """The same settings give the same picture. With all at 0 it is untouched, and answered as by `falcn query`."""
        stages = (
            (faults.defocus, self.blur),
            (faults.darkness, self.darkness),
            (faults.read_noise, self.noise),
            (faults.impulses, self.noise),
        )
        for seed, (fault, strength) in enumerate(stages):
            if strength:
                picture = fault(fit_within(picture, _CAMERA_SIDE), strength, np.random.default_rng(seed))
        return picture


class Searches:
    """The latest few pictures, in memory only, so that moving a slider sends none again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pictures: dict[str, Image] = {}

    def keep(self, picture: Image) -> str:
        """Keep a picture, and give the key to ask for it by."""
        with self._lock:
            self._pictures = dict(list(self._pictures.items())[1 - _KEPT :]) | {(key := secrets.token_hex(8)): picture}
        return key

    def __getitem__(self, key: str) -> Image:
        if (picture := self._pictures.get(key)) is None:
            raise GoneError("the studio no longer has that picture: choose it again")
        return picture
