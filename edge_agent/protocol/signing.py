"""Ed25519 public keys and signatures."""

import hashlib
from pathlib import Path

from edge_agent.errors import FalcnError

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
