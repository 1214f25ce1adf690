"""The workstation's signing key."""

import os
from pathlib import Path

import msgspec
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge_agent.errors import FalcnError
from edge_agent.protocol.commands import PROTOCOL, Envelope, Request, signed_bytes
from edge_agent.protocol.signing import LARGEST_KEY_FILE_BYTES, fingerprint
from edge_agent.storage import StrPath


class Key:
    def __init__(self, private: Ed25519PrivateKey) -> None:
        self._private = private
        self.public = private.public_key().public_bytes_raw()
        self.fingerprint = fingerprint(self.public)

    @property
    def public_pem(self) -> str:
        """The text of its `.pub` file."""
        encoding, form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        return self._private.public_key().public_bytes(encoding, form).decode()

    def sign(self, request: Request) -> bytes:
        """The payload that carries the request."""
        body = msgspec.msgpack.encode(request)
        return msgspec.msgpack.encode(Envelope(PROTOCOL, self.public, body, self._private.sign(signed_bytes(body))))


def public_path(path: StrPath) -> Path:
    return Path(f"{path}.pub")


def generate_key(path: StrPath) -> Key:
    """Write a new key, for its owner's eyes only, and its public half beside it. Neither may exist."""
    if taken := next(filter(os.path.lexists, (path, public_path(path))), None):
        raise FalcnError(f"{taken} exists already, and is left as it is: devices may trust it")
    private, pem = Ed25519PrivateKey.generate(), serialization.Encoding.PEM
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(private.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    key = Key(private)
    public_path(path).write_bytes(key.public_pem.encode())
    return key


def read_key(path: StrPath) -> Key:
    with Path(path).open("rb") as file:
        text = file.read(LARGEST_KEY_FILE_BYTES)
    if b"PUBLIC KEY" in text:
        raise FalcnError(f"{path} is the public key: commands are signed with the file without .pub")
    try:
        private = serialization.load_pem_private_key(text, None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        private = None
    if not isinstance(private, Ed25519PrivateKey):
        raise FalcnError(f"{path}: not a private key from `falcn keygen`")
    return Key(private)
