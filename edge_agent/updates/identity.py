"""The device's own key, with which it signs its replies."""

import logging
from contextlib import suppress
from pathlib import Path

from edge_agent.protocol.signing import LARGEST_KEY_FILE_BYTES, SigningKey, device_fingerprint
from edge_agent.reserve import Reserve
from edge_agent.storage import replacing, set_aside

log = logging.getLogger(__name__)


class DeviceIdentity:
    """The key is made on first use, and lives in the state folder."""

    def __init__(self, state: Path) -> None:
        self._path, self._reserve = state / "falcn-device-key.pem", Reserve(state)
        self._key: SigningKey | None = None

    @property
    def fingerprint(self) -> str | None:
        """That of the key, once `load` has given it."""
        return device_fingerprint(self._key.public) if self._key else None

    def load(self) -> SigningKey:
        """The key, or an `OSError`. One that is not on the disk is never used, since a workstation would pin it."""
        if not self._key:
            try:
                self._key = self.stored()
            except ValueError:
                log.error("%s is damaged, and is set aside: pin the new key with `falcn pin`", self._path)
                set_aside(self._path)
            self._key = self._key or self._reserve.spend_on(self._create)
            log.info("this device's key is %s", self.fingerprint)
        return self._key

    def stored(self) -> SigningKey | None:
        """The key on the disk, if there is one. A damaged one raises `ValueError`."""
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            return SigningKey(file.read(LARGEST_KEY_FILE_BYTES))
        return None

    def _create(self) -> SigningKey:
        with replacing(self._path) as draft:
            (key := SigningKey()).save(draft)
        return key
