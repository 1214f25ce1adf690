"""The keys that a device trusts."""

import logging
from collections.abc import Iterable
from pathlib import Path

import msgspec

from edge_agent.errors import FalcnError
from edge_agent.protocol.commands import RefusedError
from edge_agent.protocol.signing import fingerprint
from edge_agent.reserve import Reserve
from edge_agent.storage import read_record, write_record

log = logging.getLogger(__name__)


class _Rotations(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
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
        """Trust `successor` in the place of `key`, from now on and after a restart."""
        if successor == key or successor in self._successors:
            raise RefusedError(f"key {fingerprint(successor)} has been in use here before: make a new one")
        successors = self._successors | {key: successor}
        Reserve(self._path.parent).spend_on(lambda: write_record(self._path, _Rotations(successors=successors)))
        self._successors = successors
        log.info("key %s has replaced key %s", fingerprint(successor), fingerprint(key))

    def _latest(self, key: bytes) -> bytes:
        for _ in self._successors:
            key = self._successors.get(key, key)
        return key
