"""The models that a device keeps in its state folder, and the ledger that says in which order they came."""

import logging
import os
import re
import shutil
import time
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from edge_agent.errors import FalcnError, ModelError
from edge_agent.modelfile.archive import open_model
from edge_agent.protocol.commands import ModelId, Setback
from edge_agent.reserve import Reserve
from edge_agent.storage import read_record, remove_drafts, replacing, set_aside, write_record

log = logging.getLogger(__name__)

_TAG = re.compile(r"\.(?P<id>[0-9a-f]{12})\.(?P<origin>pushed|local)")


class Entry(Struct, frozen=True, forbid_unknown_fields=True):
    """A model that the device has run. A `local` one came from the configured file, and not from a push."""

    id: ModelId
    on_trial: bool = True
    local: bool = False


class Ledger(Struct, frozen=True, forbid_unknown_fields=True):
    """Replacing its file is the switch from one model to another."""

    version: int = 1
    pushed: tuple[Entry, ...] = ()
    """Oldest first. The last is the one to run. It is empty until the first push."""
    configured: str | None = None
    """The configured file's id when it was last taken into account."""
    running_on: str | None = None
    """The system's boot id, while a model on trial runs. Finding the same at a start means a crash, not a power cut."""
    loading: bool = False
    """Whether that model has yet to finish loading."""
    failed_loads: int = 0
    """How often in a row the agent has died while loading it."""
    crashes: int = 0
    """How often it has died after that."""
    setback: Setback | None = None
    tagged: bool = False
    """Release 0.1.0 made no tags, so in its folders the ledger alone says which files are ours."""


class ModelStore:
    """The folder may hold the user's files too. So each `ID.falcn` that the store makes first gets a tag: an empty file
    `.ID.pushed` or `.ID.local`. It never deletes a file that has none, and the tags' dates can replace a lost ledger.
    """

    def __init__(self, state: Path, configured: Path | None) -> None:
        self.configured = configured
        self.error: str | None = None
        """What was wrong with the ledger when it was read."""
        self._folder, self._reserve = state / "models", Reserve(state)
        self._ledger_path = self._folder / "ledger.json"

    @property
    def configured_id(self) -> str | None:
        """The id of the configured file as it is now, or None if that is missing or damaged."""
        return _id_of(self.configured)

    def read_ledger(self) -> Ledger:
        """The ledger or, if that is lost, the one that the files imply. This changes nothing on disk."""
        try:
            ledger = read_record(self._ledger_path, Ledger())
        except FalcnError as error:
            return self._instead(self._rebuilt(damaged=True), str(error))
        rebuilt = self._rebuilt(damaged=False)
        if ledger.pushed:
            lost = not self.path_of(ledger.pushed[-1].id).exists() and not _ids(rebuilt) <= _ids(ledger)
        else:
            lost = not ledger.tagged  # such as no file, or `{}`
        return self._instead(rebuilt, f"{self._ledger_path} is missing or wrong") if lost else ledger

    def open(self) -> Ledger:
        """Read the ledger, and put right what an earlier release, a kill or damage has left."""
        ledger = self.read_ledger()
        remove_drafts(self._folder)
        with suppress(OSError):  # it is tried again at the next start
            if self.error:
                log.error("%s", self.error)
            if not ledger.tagged:
                for entry in ledger.pushed:
                    self._tag(entry.id, "pushed")
            if self.error or not ledger.tagged:
                self.write_ledger(ledger := replace(ledger, tagged=True))
        return ledger

    def write_ledger(self, ledger: Ledger) -> None:
        """Any other file of its name is set aside. Raises `OSError` if even the reserve has no room."""
        if os.path.lexists(self._ledger_path) and not self._has_ledger():
            log.warning("%s is no ledger of models: it is kept as %s", self._ledger_path, set_aside(self._ledger_path))
        self._reserve.spend_on(lambda: write_record(self._ledger_path, ledger))

    def path_of(self, model_id: str) -> Path:
        """Where a model is: in the store or, if it could not be copied there, in the configured file."""
        own = self._file(model_id)
        return self.configured if self.configured and not own.exists() and self.configured_id == model_id else own

    def back_up(self, model_id: str) -> None:
        """Copy the configured file if it is this model, so that it outlives the user's training over it."""
        if self.configured and not os.path.lexists(self._file(model_id)):
            with suppress(OSError, ModelError):
                self._tag(model_id, "local")
                with replacing(self._file(model_id)) as draft:
                    if _id_of(shutil.copyfile(self.configured, draft)) != model_id:
                        raise ModelError("it has changed")

    def download_path(self, model_id: str) -> Path:
        """Where a pushed model is put together. Any other unfinished download gives up its room."""
        path = self._folder / f".{model_id}.download"
        with suppress(OSError):
            for other in set(self._folder.glob(f".{'[0-9a-f]' * 12}.download")) - {path}:
                other.unlink()
        return path

    def add(self, model_id: str, download: Path) -> None:
        """Move a finished download into the store, unless a file of the user's is that model under its name."""
        if not self._has_ledger():  # or a kill now would look like a lost ledger
            self.write_ledger(self._rebuilt(damaged=False))
        if os.path.lexists(file := self._file(model_id)) and model_id not in self._tags():
            download.unlink()
            return
        self._tag(model_id, "pushed")
        with replacing(file) as draft:
            download.replace(draft)

    def prune(self, keep: Container[str | None]) -> None:
        """Delete the store's own models, but for those of these ids. The configured file stays, wherever it lies."""
        for model_id, tag in self._tags().items():
            with suppress(OSError):
                file = self._file(model_id)
                if model_id not in keep:
                    if not (self.configured and os.path.realpath(self.configured) == os.path.realpath(file)):
                        file.unlink(missing_ok=True)
                    tag.unlink()

    def _has_ledger(self) -> bool:
        with suppress(FalcnError):
            ledger = read_record(self._ledger_path, Ledger())
            return ledger.tagged or bool(ledger.pushed)
        return False

    def _instead(self, rebuilt: Ledger, fault: str) -> Ledger:
        if rebuilt.pushed:  # otherwise nothing is lost, and the file may be the user's
            self.error = f"{fault}, so the list of models was rebuilt from their files"
        return rebuilt

    def _file(self, model_id: str) -> Path:
        return self._folder / f"{model_id}.falcn"

    def _tags(self) -> dict[str, Path]:
        """By the model's id, oldest first."""
        with suppress(OSError):
            found = [(path, tag) for path in self._folder.iterdir() if (tag := _TAG.fullmatch(path.name))]
            return {tag["id"]: path for path, tag in sorted(found, key=lambda pair: pair[0].stat().st_mtime_ns)}
        return {}

    def _tag(self, model_id: str, origin: str) -> None:
        """Make it the newest, even if the clock has gone back. FAT keeps dates to two seconds."""
        tags, path = self._tags(), self._folder / f".{model_id}.{origin}"
        date = max([time.time(), *(tag.stat().st_mtime + 2 for tag in tags.values())])
        self._folder.mkdir(parents=True, exist_ok=True)
        if model_id in tags:
            tags[model_id].replace(path)
        path.touch()
        os.utime(path, (date, date))

    def _rebuilt(self, *, damaged: bool) -> Ledger:
        origins = {model_id: tag.suffix for model_id, tag in self._tags().items() if self._file(model_id).exists()}
        if damaged and not origins:  # perhaps of release 0.1.0. These are run, but never taken for ours
            files = sorted(self._folder.glob("*.falcn"), key=lambda path: path.lstat().st_mtime_ns)
            origins = {path.stem: ".pushed" for path in files if _id_of(path) == path.stem}
        entries = tuple(Entry(model_id, False, origin == ".local") for model_id, origin in origins.items())
        if all(entry.local for entry in entries):
            return Ledger(tagged=True)
        return Ledger(pushed=entries, configured=self.configured_id, tagged=True)


def _ids(ledger: Ledger) -> set[str]:
    return {entry.id for entry in ledger.pushed}


def _id_of(path: Path | None) -> str | None:
    if path:
        with suppress(ModelError), open_model(path) as model:
            return model.id
    return None
