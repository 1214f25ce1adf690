"""Cameras' settings that a workstation has changed. They lie over the configuration file, which is never written."""

import difflib
import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from edge_agent.camera_settings import ADJUSTABLE, CameraSettings
from edge_agent.errors import FalcnError
from edge_agent.protocol.commands import Configure, Edit, RefusedError
from edge_agent.storage import read_record, set_aside, write_record

log = logging.getLogger(__name__)

_TABLES = ("thresholds", "zones", "lines")
_UNDO_STEPS = 20
_MOST_BYTES = 30_000
"""Of all cameras' settings together. They are in every status, which any broker must take."""


class _Override(Struct, frozen=True):
    value: Any
    in_file: bytes
    """What the configuration said when it was overridden, as JSON. Once that is changed, it counts again."""


_Overrides = dict[str, dict[str, _Override]]
"""By camera and key."""


class _Record(Struct, frozen=True):
    version: int = 1
    steps: list[_Overrides] = []
    """The last is in force, and the others are the way back."""
    token: str = ""


class SettingsStore:
    """`cameras` has each of the `configured` ones by name, as it is in force. Only one thread may call `apply`."""

    def __init__(self, state: Path, configured: Sequence[CameraSettings]) -> None:
        self._path, self._configured = state / "settings.json", {camera.name: camera for camera in configured}
        self._stored, self._unreadable = _Record(), False
        try:
            self._stored = read_record(self._path, _Record())
        except FalcnError as error:
            self._unreadable = True
            log.warning("%s, so the configuration alone counts", error)
        steps = [step | {name: self._fitting(name, step) for name in self._configured} for step in self._stored.steps]
        self._record = replace(self._stored, steps=steps or [{name: {} for name in self._configured}])
        self.cameras = {name: self._laid_over(name, self._record.steps[-1][name]) for name in self._configured}

    def forget_superseded(self) -> None:
        """Give up for good what the configuration has overruled, or undoing an edit there would bring it back."""
        if self._stored.steps and self._record != self._stored:
            with suppress(OSError):  # the next start tries again
                write_record(self._path, self._record)

    def apply(self, command: Configure, labels: Collection[str]) -> dict[str, dict[str, Any]]:
        """Carry out a command wholly or not at all, for a model with these labels, and give the settings in force."""
        if command.camera is not None and command.camera not in self.cameras:
            raise RefusedError(f"it has no camera `{command.camera}`: it has {', '.join(self.cameras) or 'none'}")
        names, steps = list(self.cameras) if command.camera is None else [command.camera], self._record.steps
        if command.token != self._record.token:
            if command.undo and len(steps) == 1:
                raise RefusedError("there is no change to undo")
            edited = steps[-1] | {name: self._edited(name, command.edits, labels) for name in names}
            if command.undo or edited != steps[-1]:
                self._commit(steps[:-1] if command.undo else [*steps[-_UNDO_STEPS:], edited], command.token)
        return {name: self.cameras[name].adjustable for name in names}

    def _commit(self, steps: list[_Overrides], token: str) -> None:
        changed = (name for name in self.cameras if steps[-1][name] != self._record.steps[-1][name])
        cameras = self.cameras | {name: self._laid_over(name, steps[-1][name]) for name in changed}
        if len(msgspec.json.encode([camera.adjustable for camera in cameras.values()])) > _MOST_BYTES:
            raise RefusedError(f"the cameras' settings would be over the limit of {_MOST_BYTES // 1000} kB")
        if self._unreadable:
            with suppress(FileNotFoundError):
                set_aside(self._path)
        write_record(self._path, record := _Record(steps=steps, token=token))
        self._record, self._unreadable, self.cameras = record, False, cameras

    def _fitting(self, camera: str, step: _Overrides) -> dict[str, _Override]:
        """The most of a camera's overrides that go with the configuration as it is now."""
        stored = step.get(camera, {})
        keys = [key for key in ADJUSTABLE if key in stored and stored[key].in_file == self._in_file(camera, key)]
        for some in (some for count in range(len(keys), 0, -1) for some in combinations(keys, count)):
            with suppress(RefusedError):
                self._laid_over(camera, overrides := {key: stored[key] for key in some})
                return overrides
        return {}

    def _in_file(self, camera: str, key: str) -> bytes:
        return msgspec.json.encode(getattr(self._configured[camera], key))

    def _edited(self, camera: str, edits: Sequence[Edit], labels: Collection[str]) -> dict[str, _Override]:
        overrides = dict(self._record.steps[-1][camera])
        for edit in edits:
            _check(edit, labels)
            key, value = edit.key, edit.value
            if edit.entry is not None:
                table = overrides[key].value if key in overrides else getattr(self._configured[camera], key)
                if value is None and edit.entry not in table:
                    raise RefusedError(f"camera `{camera}` has no `{edit.entry}` among its {key}")
                value = {name: own for name, own in (table | {edit.entry: value}).items() if own is not None}
            overrides.pop(key, None)
            if value is not None:
                overrides[key] = _Override(value, self._in_file(camera, key))
        return overrides

    def _laid_over(self, camera: str, overrides: dict[str, _Override]) -> CameraSettings:
        values = {key: override.value for key, override in overrides.items()}
        try:
            return msgspec.convert(asdict(self._configured[camera]) | values, CameraSettings)
        except msgspec.ValidationError as error:
            raise RefusedError(f"camera `{camera}`: {str(error).replace('$.', '')}") from None


def _check(edit: Edit, labels: Collection[str]) -> None:
    if edit.key not in ADJUSTABLE:
        raise RefusedError(f"`{edit.key}` cannot be changed from afar: these can: {', '.join(ADJUSTABLE)}")
    if edit.entry is not None and edit.key not in _TABLES:
        raise RefusedError(f"`{edit.key}` has no entries: only {', '.join(_TABLES)} have")
    if edit.key in _TABLES and edit.value is not None:
        if edit.entry is None and not isinstance(edit.value, dict):
            raise RefusedError(f"`{edit.key}` is a table: set one entry of it, as {edit.key}.NAME=VALUE")
        names = [edit.entry] if edit.entry is not None else edit.value
        for label in (name for name in names if edit.key == "thresholds" and labels and name not in labels):
            likely = difflib.get_close_matches(str(label), list(labels), n=1)
            raise RefusedError(f"its model has no label '{label}'" + "".join(f": did you mean '{n}'?" for n in likely))
