"""Ed25519 keys and signatures. The library takes 7 MiB, so it is imported only once a key is used."""

import hashlib
import os
from pathlib import Path

from edge_agent.errors import FalcnError

LARGEST_KEY_FILE_BYTES = 1 << 14


def read_public_key(path: Path) -> bytes:
    """The raw key in a `.pub` file from `falcn keygen`. Any other file raises `FalcnError`."""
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
    """Whether the signature over the message was made with this raw public key's private half."""
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, message)
    except (InvalidSignature, ValueError):
        return False
    return True


def fingerprint(key: bytes) -> str:
    """A short name for a public key, for people."""
    return hashlib.sha256(key).hexdigest()[:12]


def distrust(key: bytes) -> str:
    """A device's refusal of a public key that it does not trust. A workstation knows that by these words."""
    return f"it does not trust key {fingerprint(key)}"


def device_fingerprint(key: bytes) -> str:
    """The name by which a workstation pins a device's public key. It is long enough that no other key has it."""
    return hashlib.sha256(key).hexdigest()[:32]


class SigningKey:
    """An Ed25519 private key. `public` is its raw public half."""

    def __init__(self, pem: bytes | None = None) -> None:
        """Read the text of a key file, or raise `ValueError`. Without one, make a new key."""
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        try:
            private = Ed25519PrivateKey.generate() if pem is None else load_pem_private_key(pem, None)
        except (TypeError, UnsupportedAlgorithm):
            private = None
        if not isinstance(private, Ed25519PrivateKey):
            raise ValueError("not an Ed25519 private key without a passphrase")
        self._private = private
        self.public = private.public_key().public_bytes_raw()

    def sign(self, message: bytes) -> bytes:
        return self._private.sign(message)

    def save(self, path: Path) -> None:
        """Write it to a file that only its owner may read. The file must not exist."""
        from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(self._private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))

    @property
    def public_pem(self) -> str:
        """The text of its `.pub` file."""
        from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

        return self._private.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
