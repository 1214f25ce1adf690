"""How to reach the broker. The agent's `[broker]` table and every command's broker flags both end up here."""

import argparse
import os
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta, Struct
from msgspec.structs import replace

from edge_agent.errors import FalcnError
from edge_agent.storage import read_text
from edge_agent.urls import Url

PASSWORD_VARIABLE = "FALCN_BROKER_PASSWORD"
PORTS = {"mqtt": 1883, "tcp": 1883, "mqtts": 8883, "ssl": 8883, "ws": 80, "wss": 443}
_TLS_SCHEMES = ("mqtts", "ssl", "wss")
_FLAGS = {
    "url": ("--broker", "URL", "mqtt://HOST[:PORT], or mqtts://, ws:// or wss://"),
    "username": ("--username", "NAME", "the user to log in as"),
    "password_file": ("--password-file", "FILE", f"a file that holds the password (default: ${PASSWORD_VARIABLE})"),
    "ca_file": ("--ca-file", "FILE", "the authority that signed the broker's certificate (default: the system's)"),
    "cert_file": ("--cert-file", "FILE", "a client certificate"),
    "key_file": ("--key-file", "FILE", "the client certificate's private key"),
}


class BrokerError(FalcnError):
    """The broker cannot be reached, or refuses us."""


class BrokerSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """A broker's address and what it takes to be let in."""

    url: str = ""
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    keepalive: Annotated[int, Meta(ge=1, le=3600)] = 15
    """Seconds. A connection that has gone silent is given up after twice this."""
    reads_environment: ClassVar[bool] = True
    """Whether the password in `PASSWORD_VARIABLE` is meant for this broker. It is no key of the table."""

    def __repr__(self) -> str:
        return "BrokerSettings(...)"  # the URL may hold a password

    @property
    def address(self) -> Url:
        """The URL, taken apart. One that cannot be a broker's raises `BrokerError`."""
        if not self.url:
            raise BrokerError("no broker is named: add --broker mqtt://HOST")
        try:
            address = Url.parse(self.url if "://" in self.url else f"mqtt://{self.url}")
        except FalcnError as error:
            raise BrokerError(f"broker: {error}") from None
        if address.scheme not in PORTS:
            raise BrokerError("broker: the URL must start with mqtt://, mqtts://, ws:// or wss://")
        if address.scheme not in _TLS_SCHEMES and (self.ca_file or self.cert_file or self.key_file):
            raise BrokerError(f"broker: certificates are named, but {address} is not encrypted: use mqtts:// or wss://")
        return address

    @property
    def encrypted(self) -> bool:
        """Whether the connection uses TLS."""
        return self.address.scheme in _TLS_SCHEMES

    def credentials(self) -> tuple[str | None, str | None]:
        """The user and the password."""
        username = self.username or self.address.username
        if not self.password_file:
            fallback = os.environ.get(PASSWORD_VARIABLE) if self.reads_environment else None
            return username, self.address.password or fallback
        if not username:
            raise BrokerError("broker: a password file needs a user: add --username")
        try:
            return username, read_text(Path(self.password_file), 1 << 20).strip("\r\n")
        except UnicodeDecodeError:
            raise BrokerError(f"{self.password_file}: save the password as UTF-8 text") from None


def add_broker_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--broker` and its companions to a command."""
    group = parser.add_argument_group("broker")
    for name, (flag, metavar, about) in _FLAGS.items():
        group.add_argument(flag, dest=f"broker_{name}", metavar=metavar, help=about)


def broker_from_arguments(args: argparse.Namespace, base: BrokerSettings | None = None) -> BrokerSettings:
    """The settings that the flags of `add_broker_arguments` give, over those of `base`."""
    given = {name: value for name in _FLAGS if (value := getattr(args, f"broker_{name}")) is not None}
    return replace(base or BrokerSettings(), **given)
