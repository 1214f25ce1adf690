"""What a workstation and a device say to each other, as MessagePack. docs/security.md explains the exchange.

Every command can be repeated without harm, so after any break the workstation simply starts again.
"""

import hashlib
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, msgpack, structs

from edge_agent.errors import FalcnError
from edge_agent.modelfile.manifest import Checksum
from edge_agent.results import Box, Candidate

PROTOCOL = 2
MAX_MESSAGE_BYTES = 128 << 10
MAX_CHUNKS_AT_ONCE = 500
MAX_KEPT_PICTURES = 10_000
CHECK_SECONDS = 900
"""The longest that a device may take to check a model. TensorRT needs minutes to build an engine."""

ModelId = Annotated[str, Meta(pattern=r"^[0-9a-f]{12}\Z")]
Count = Annotated[int, Meta(ge=0)]
PublicKey = Annotated[bytes, Meta(min_length=32, max_length=32)]
PictureKind = Literal["fresh", "unknown", "doubtful", "named", "empty"]


class RefusedError(FalcnError):
    """A device will not do what was asked."""


class Chunk(Struct, frozen=True, array_like=True):
    """A stretch of a model file."""

    offset: Count
    size: Annotated[int, Meta(ge=1, le=MAX_MESSAGE_BYTES)]
    digest: bytes


class Hello(Struct, frozen=True, tag=True):
    """Asks only what the device runs. Opening a session implies it."""


class Offer(Struct, frozen=True, tag=True):
    """Announces a model file."""

    model: ModelId
    format: int
    size: Count
    sha256: Checksum


class Place(Struct, frozen=True, tag=True):
    """Has the device fill in the chunks that it has already, and name the others."""

    model: ModelId
    chunks: Annotated[list[Chunk], Meta(max_length=MAX_CHUNKS_AT_ONCE)]


class Write(Struct, frozen=True, tag=True):
    """Carries bytes of the offered model, and their place in its file."""

    model: ModelId
    offset: Count
    data: bytes


class Install(Struct, frozen=True, tag=True):
    """Has the device check the offered model and switch to it."""

    model: ModelId


class Rollback(Struct, frozen=True, tag=True):
    """Does nothing unless the device runs the model to be left, or has passed it over."""

    leave: str | None


class Rotate(Struct, frozen=True, tag=True):
    """Puts another key in the place of the one that signs this."""

    successor: PublicKey


class Collect(Struct, frozen=True, tag=True):
    """Asks for the next picture. `received` names one that is safely stored, and `shoot` takes fresh frames first.

    With `only`, it asks for the picture of that name and no other.
    """

    received: str | None = None
    shoot: bool = False
    only: str | None = None


class ListKept(Struct, frozen=True, tag=True):
    """Asks for a page of the kept pictures without their JPEGs: those of the last `seconds`, `after` the one named."""

    seconds: Annotated[float, Meta(ge=0, le=1e10)] | None = None
    after: str = ""


class Edit(Struct, frozen=True, array_like=True):
    """A new value for a camera's setting, or for one `entry` of a setting that is a table.

    No value takes the entry out, or gives the setting back to the configuration file.
    """

    key: str
    entry: str | None
    value: Any


class Configure(Struct, frozen=True, tag=True):
    """Changes the settings of one `camera` or of all, or with `undo` takes the last change back, or only asks for them.

    A device that has just carried out a command with this `token` does not do so again.
    """

    token: str
    camera: str | None = None
    edits: list[Edit] = []
    undo: bool = False


Command = Hello | Offer | Place | Write | Install | Rollback | Rotate | Collect | ListKept | Configure


class Request(Struct, frozen=True):
    """What the workstation signs.

    Without a `ticket` it opens a session, and `body` is the workstation's half of the key exchange. With one, `body` is
    an encrypted `Command`, and `number` must rise with each request.
    """

    device: str
    ticket: bytes
    number: Annotated[int, Meta(ge=0, lt=1 << 62)]
    body: bytes


class Envelope(Struct, frozen=True):
    """The payload on `command/request`."""

    protocol: int
    key: PublicKey
    request: bytes
    signature: bytes


class Setback(Struct, frozen=True, omit_defaults=True):
    """A pushed model that the device has given up or passed over by itself, and why."""

    model: str
    reason: str
    passed_over: bool = False
    """Whether the device will return to it as soon as it works."""


class Picture(Struct, frozen=True):
    """What a camera, or one zone of it, saw. `guess` is the model's first candidate.

    In a kept one, `jpeg` is the crop that was judged, and `view` the whole frame. `id` is that of its events, if any.
    """

    name: str
    kind: PictureKind
    time: str
    camera: str
    zone: str | None
    jpeg: bytes
    guess: str | None = None
    score: float | None = None
    version: int = 1
    id: str | None = None
    label: str | None = None
    box: Box | None = None
    candidates: list[Candidate] = []
    model: str | None = None
    view: bytes = b""


class Reply(Struct, frozen=True, omit_defaults=True):
    """A device's answer to a command. It travels encrypted, in a `Response`."""

    model: str | None = None
    """What the device runs, now that it has dealt with the command."""
    crashes: int = 0
    """How often the agent has crashed with that model on trial."""
    camera_works: bool = False
    setback: Setback | None = None
    refusal: str | None = None
    missing: list[int] = []
    picture: Picture | None = None
    kept: list[Picture] = []
    """One page. The last is followed by an empty one."""
    settings: dict[str, dict[str, Any]] = {}
    """Those in force, by camera."""

    @property
    def intended(self) -> str | None:
        """The model that the device means to run: the one that it has passed over, or else the one that it runs."""
        return self.setback.model if self.setback and self.setback.passed_over else self.model


class Response(Struct, frozen=True, omit_defaults=True):
    """The payload on `reply/answer`. `to` is the digest of the message that it answers.

    A request that is not let in gets a `refusal` in the clear, which every release can read. Any other gets a `body`.
    """

    to: bytes = b""
    refusal: str | None = None
    stale: bool = False
    """Whether a new session may get further."""
    ticket: bytes = b""
    exchange: bytes = b""
    """With a new `ticket`, the device's half of the key exchange."""
    body: bytes = b""
    key: bytes = b""
    """The device's own public key, with which it has signed all the other fields."""
    signature: bytes = b""


def signed_request(request: bytes) -> bytes:
    """What a request's signature covers. The prefix keeps one that the key made for another purpose from counting."""
    return b"falcn request %d\0" % PROTOCOL + request


def signed_response(response: Response) -> bytes:
    """What a response's signature covers."""
    return b"falcn response %d\0" % PROTOCOL + msgpack.encode(structs.replace(response, signature=b""))


def digest(data: bytes) -> bytes:
    """A short checksum that names a chunk or a message."""
    return hashlib.sha256(data).digest()[:16]
