"""The devices' own keys, as this workstation knows them. Each is trusted on first use, as with SSH, and then pinned.

They are kept with the user's settings, for each signing key by itself: two fleets may both have a device `door`.
"""

import hashlib
import re
from pathlib import Path

import platformdirs
from msgspec import Struct

from edge_agent.errors import FalcnError
from edge_agent.storage import read_record, write_record
from trainer.fleet.keys import Key


class _Pin(Struct, frozen=True, forbid_unknown_fields=True):
    version: int = 1
    device: str = ""
    fingerprint: str | None = None


def pin(key: Key, device: str, fingerprint: str) -> None:
    """From now on, take the device's replies to `key`'s commands only from the device key with this fingerprint."""
    if not re.fullmatch("[0-9a-f]{32}", fingerprint := fingerprint.strip().lower()):
        raise FalcnError("a device's key has 32 hexadecimal digits: `falcn-agent doctor` on the device prints them")
    write_record(_path(key, device), _Pin(device=device, fingerprint=fingerprint))


def pinned(key: Key, device: str) -> str | None:
    """The fingerprint that is pinned for the device, if any. A record that cannot be read raises `FalcnError`."""
    return read_record(_path(key, device), _Pin()).fingerprint


def inherit_pins(key: Key, successor: Key) -> None:
    """Give a new signing key the pins of the one that it replaces, where it has none of its own."""
    for path in _folder(key).glob("*.json"):
        if not (copy := _folder(successor) / path.name).exists():
            write_record(copy, read_record(path, _Pin()))


def _folder(key: Key) -> Path:
    return platformdirs.user_config_path("falcn") / "device-keys" / key.fingerprint


def _path(key: Key, device: str) -> Path:
    return _folder(key) / f"{hashlib.sha256(device.encode(errors='backslashreplace')).hexdigest()[:24]}.json"
