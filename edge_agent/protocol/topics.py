"""The names of the topics."""

from dataclasses import dataclass

ROOT = "falcn"
_RESERVED = ("command", "reply")


def escape(name: str) -> str:
    """A name as one level of a topic. What cannot stand there is percent-encoded, so URL decoding undoes it."""
    return "".join(_percent(c) if c in "/+#%" or not c.isprintable() else c for c in name)


def _percent(character: str) -> str:
    return "".join(f"%{byte:02X}" for byte in character.encode("utf-8", "surrogateescape"))


@dataclass(frozen=True)
class Topics:
    """One device's topics.

    >>> Topics("shop").camera("aisle/3", "match")
    'falcn/shop/aisle%2F3/match'
    """

    device: str

    @property
    def base(self) -> str:
        return f"{ROOT}/{escape(self.device)}"

    @property
    def availability(self) -> str:
        return f"{self.base}/availability"

    @property
    def status(self) -> str:
        return f"{self.base}/status"

    @property
    def requests(self) -> str:
        return f"{self.base}/command/request"

    @property
    def replies(self) -> str:
        return f"{self.base}/reply/answer"

    @property
    def delivered(self) -> str:
        return f"{self.base}/reply/delivered"

    def camera(self, name: str, leaf: str) -> str:
        level = _percent(name[0]) + name[1:] if name in _RESERVED else escape(name)
        return f"{self.base}/{level}/{leaf}"


@dataclass(frozen=True)
class AnyDevice(Topics):
    """Patterns that match every device's topics."""

    device: str = "+"

    @property
    def base(self) -> str:
        return f"{ROOT}/+"
