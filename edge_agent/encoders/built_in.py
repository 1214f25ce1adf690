"""The encoders that are code, not networks."""

from collections.abc import Callable
from typing import NamedTuple

from edge_agent.encoders import classic, tamura
from edge_agent.pictures import Image
from edge_agent.runtime import Vectors


class BuiltIn(NamedTuple):
    """A hand-crafted encoder. `encode` gives the features of a clean, square picture, by default of side `size`."""

    encode: Callable[[Image], Vectors]
    size: int
    mixed_scales: bool = False
    """Whether each of its features has a range of its own, so that training must scale them one by one."""


BUILT_IN = {
    classic.NAME: BuiltIn(classic.encode, classic.SIZE),
    tamura.NAME: BuiltIn(tamura.encode, tamura.SIZE, mixed_scales=True),
}
