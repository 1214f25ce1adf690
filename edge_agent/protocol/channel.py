"""End-to-end encryption between a workstation and a device: X25519, HKDF-SHA256 and ChaCha20-Poly1305.

Each session has fresh keys, so a recording stays unreadable even for one who later steals either side's signing key.
"""

from typing import Any

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_KEY_BYTES, _NONCE_BYTES = 32, 12


class Channel:
    """One end of a session. Each way has a key of its own, and may use each `number` for only one message."""

    def __init__(self, sending: bytes, receiving: bytes) -> None:
        self._sending, self._receiving = ChaCha20Poly1305(sending), ChaCha20Poly1305(receiving)

    def encrypt(self, number: int, message: object) -> bytes:
        """The message as encrypted MessagePack."""
        return self._sending.encrypt(number.to_bytes(_NONCE_BYTES, "big"), msgspec.msgpack.encode(message), None)

    def decrypt(self, number: int, data: bytes, kind: Any) -> Any:
        """The message of this type that the other end encrypted under the same number. Else raises `ValueError`."""
        try:
            plain = self._receiving.decrypt(number.to_bytes(_NONCE_BYTES, "big"), data, None)
        except InvalidTag:
            raise ValueError("it is not encrypted for this session") from None
        return msgspec.msgpack.decode(plain, type=kind)


class KeyExchange:
    """One side's secret for one session. The other side gets `public`, under a signature."""

    def __init__(self) -> None:
        self._private = X25519PrivateKey.generate()
        self.public = self._private.public_key().public_bytes_raw()

    def channel(self, theirs: bytes, signers: bytes, *, opener: bool) -> Channel:
        """This side's end. `signers` is the workstation's public key and then the device's, and the `opener` began.

        A key that is not one raises `ValueError`.
        """
        secret = self._private.exchange(X25519PublicKey.from_public_bytes(theirs))
        halves = self.public + theirs if opener else theirs + self.public
        keys = HKDF(SHA256(), 2 * _KEY_BYTES, None, b"falcn session\0" + signers + halves).derive(secret)
        there, back = keys[:_KEY_BYTES], keys[_KEY_BYTES:]
        return Channel(there, back) if opener else Channel(back, there)
