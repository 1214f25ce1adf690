"""The keys that a device trusts."""

import hashlib
import logging
from collections.abc import Iterable
from pathlib import Path

import msgspec

from edge_agent.errors import FalcnError
from edge_agent.updates.messages import RefusedError
from edge_agent.updates.records import read_record, write_record

log = logging.getLogger(__name__)

LARGEST_KEY_FILE_BYTES = 1 << 14


def read_public_key(path: Path) -> bytes:
    # The library takes 7 MiB, which a device that trusts no key is spared.
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    with path.open("rb") as file:
        text = file.read(LARGEST_KEY_FILE_BYTES)
    if b"PRIVATE KEY" in text:
        raise FalcnError(f"{path} is a private key, which belongs on the workstation: trust {path.name}.pub instead")
    try:
        key = load_pem_public_key(text)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise FalcnError(f"{path}: not a public key from `falcn keygen`")
    return key.public_bytes_raw()


def is_signed_by(key: bytes, signature: bytes, message: bytes) -> bool:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, message)
    except InvalidSignature:
        return False
    return True


def fingerprint(key: bytes) -> str:
    """A short name for a public key, for people."""
    return hashlib.sha256(key).hexdigest()[:12]


class _Rotations(msgspec.Struct, frozen=True):
    version: int = 1
    successors: dict[bytes, bytes] = {}


class Keyring:
    """The configured keys, each replaced by its latest successor.

    So a key that is taken out of the configuration takes with it whatever it was rotated to.
    """

    def __init__(self, configured: Iterable[bytes], state: Path) -> None:
        self._configured, self._path = frozenset(configured), state / "keys.json"
        try:
            self._successors = read_record(self._path, _Rotations()).successors
        except FalcnError as error:  # it may be all that says that a key was stolen
            log.error("%s; no key is trusted until it is removed", error)
            self._configured, self._successors = frozenset(), {}

    @property
    def trusted(self) -> frozenset[bytes]:
        return frozenset(map(self._latest, self._configured))

    def rotate(self, key: bytes, successor: bytes) -> None:
        if successor == key or successor in self._successors:
            raise RefusedError(f"key {fingerprint(successor)} has been in use here before: make a new one")
        successors = self._successors | {key: successor}
        write_record(self._path, _Rotations(successors=successors))
        self._successors = successors
        log.info("key %s has replaced key %s", fingerprint(successor), fingerprint(key))

    def _latest(self, key: bytes) -> bytes:
        for _ in self._successors:
            key = self._successors.get(key, key)
        return key
