"""The workstation's signing key."""

import os
from pathlib import Path

from edge_agent.errors import FalcnError
from edge_agent.protocol.signing import LARGEST_KEY_FILE_BYTES, SigningKey, fingerprint
from edge_agent.storage import StrPath


class Key(SigningKey):
    """The private key that signs a fleet's commands. Get one from `generate_key` or `read_key`."""

    @property
    def fingerprint(self) -> str:
        """Its short name, as `falcn devices` shows it."""
        return fingerprint(self.public)


def generate_key(path: StrPath) -> Key:
    """Write a new key, for its owner's eyes only, and its public half beside it with `.pub`. Neither may exist."""
    public = Path(f"{path}.pub")
    if taken := next(filter(os.path.lexists, (Path(path), public)), None):
        raise FalcnError(f"{taken} exists already, and is left as it is: devices may trust it")
    (key := Key()).save(Path(path))
    public.write_bytes(key.public_pem.encode())
    return key


def read_key(path: StrPath) -> Key:
    """The key in a private file from `falcn keygen`. Any other file raises `FalcnError`."""
    with Path(path).open("rb") as file:
        text = file.read(LARGEST_KEY_FILE_BYTES)
    if b"PUBLIC KEY" in text:
        raise FalcnError(f"{path} is the public key: commands are signed with the file without .pub")
    try:
        return Key(text)
    except ValueError:
        raise FalcnError(f"{path}: not a private key from `falcn keygen`") from None
