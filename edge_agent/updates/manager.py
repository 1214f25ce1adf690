"""Which model a device runs: the latest pushed one that works, or else the configured file."""

import logging
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from edge_agent.errors import FalcnError, ModelError
from edge_agent.modelfile.archive import open_model
from edge_agent.protocol.commands import ModelId, Offer, RefusedError, Setback
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.runtime.gpu import Gpu
from edge_agent.storage import read_record, replacing, write_record
from edge_agent.updates.download import Download
from edge_agent.updates.sandbox import self_test_in_subprocess

log = logging.getLogger(__name__)

KEPT_MODELS = 4
TRIAL_SECONDS = 3600.0
MOST_CRASHES = 3


class _Pushed(Struct, frozen=True):
    id: ModelId
    on_trial: bool = True


class _Ledger(Struct, frozen=True):
    """Replacing this file is the switch."""

    version: int = 1
    pushed: tuple[_Pushed, ...] = ()
    """Oldest first. The first may be a copy of the configured model, as it ran before the first push."""
    configured: str | None = None
    """The configured file's id at the last push."""
    running_on: str | None = None
    """The system's boot id, while a model on trial runs. Finding the same at a start means a crash, not a power cut."""
    crashes: int = 0
    setback: Setback | None = None


class ModelManager:
    """Safe on any thread. `on_switch` is called whenever `recognizer` has changed."""

    def __init__(
        self,
        state: Path,
        configured: Path | None,
        threads: int = 1,
        on_switch: Callable[[], None] = lambda: None,
        gpu: Gpu | None = None,
    ) -> None:
        self._folder, self._configured, self._threads = state / "models", configured, threads
        self._ledger_path, self._download_path = self._folder / "ledger.json", self._folder / "download"
        self._on_switch, self._gpu = on_switch, gpu
        self._lock = threading.Lock()
        self._worked = 0.0
        self._ledger = _Ledger()
        self.recognizer: Recognizer | None = None

    @property
    def model_id(self) -> str | None:
        return recognizer.model_id if (recognizer := self.recognizer) else None

    @property
    def on_trial(self) -> bool:
        return any(model.on_trial for model in self._ledger.pushed[-1:])

    @property
    def crashes(self) -> int:
        return self._ledger.crashes

    @property
    def setback(self) -> Setback | None:
        return self._ledger.setback

    def file_in_use(self) -> Path | None:
        """The model that `start` would try first. Asking changes nothing on disk."""
        return self._configured if self._read_ledger() else self._path(self._ledger.pushed)

    def start(self) -> None:
        """Load the model to run. Raises if that is the configured file, and it is unusable."""
        if self._read_ledger() and self._take_configured():
            return
        if self._ledger.pushed and self._configured and not _id_of(self._configured):
            log.warning("%s is missing or damaged, so the pushed model runs", self._configured)
        if self.on_trial:
            crashes = self._ledger.crashes + (self._ledger.running_on == _boot_id())
            self._note(replace(self._ledger, crashes=crashes, running_on=_boot_id()))
            if crashes >= MOST_CRASHES:
                self._give_up(f"the agent crashed {crashes} times with it")
        try:
            self._load_best()
        except (SystemExit, KeyboardInterrupt):  # loading can take minutes, and a stop meanwhile is no crash
            self.close()
            raise

    def back_up(self) -> None:
        """Copy the configured model if it runs, so that a push can be undone even after that file is overwritten."""
        if self._ledger.pushed or not self._configured or not self.model_id or self._file(self.model_id).exists():
            return
        with suppress(OSError, ModelError):
            self._folder.mkdir(parents=True, exist_ok=True)
            self._prune(spare=self._download_path)
            with replacing(self._file(self.model_id)) as draft:
                if _id_of(shutil.copyfile(self._configured, draft)) != self.model_id:
                    raise ModelError("it has changed")

    def close(self) -> None:
        """Note that the agent did not crash."""
        with self._lock:
            self._note(replace(self._ledger, running_on=None))

    def credit(self, seconds: float) -> None:
        """Count time in which the model has answered frames. Enough of it ends the trial."""
        self._worked += seconds
        if self._worked >= TRIAL_SECONDS and self.on_trial:
            with self._lock:
                proven = (*self._ledger.pushed[:-1], *(_Pushed(m.id, False) for m in self._ledger.pushed[-1:]))
                self._note(replace(self._ledger, pushed=proven, running_on=None, crashes=0))

    def blame(self, recognizer: Recognizer, error: Exception) -> bool:
        """Give up a model on trial that has failed on a frame. Returns whether it is out of use now."""
        with self._lock:
            if recognizer is self.recognizer and self.on_trial:
                self._give_up(f"it failed on a frame ({type(error).__name__}: {str(error)[:300]})")
                self._load_best()
            return recognizer is not self.recognizer

    def expect(self, offer: Offer) -> Download:
        self.back_up()
        return Download(offer, self._download_path, map(self._file, filter(None, (self.model_id, offer.model))))

    def install(self, download: Download) -> None:
        """Check the model and switch to it. Until the ledger is replaced, nothing that a restart reads has changed."""
        model_id = download.offer.model
        download.verify()
        self_test_in_subprocess(download.path, model_id, self._gpu)
        with replacing(self._file(model_id)) as draft:
            download.path.replace(draft)
        recognizer = Recognizer.load(self._file(model_id), self._threads, gpu=self._gpu)
        with self._lock:
            running = self.model_id
            backup = (_Pushed(running, on_trial=False),) if running and self._file(running).exists() else ()
            pushed = (*(self._ledger.pushed or backup), _Pushed(model_id))[-KEPT_MODELS:]
            configured = _id_of(self._configured) or self._ledger.configured
            self._commit(_Ledger(pushed=pushed, configured=configured, running_on=_boot_id()), recognizer)
            self._prune()

    def roll_back(self, leave: str | None) -> None:
        """Go back to the latest earlier model that still loads, if `leave` is the one that runs."""
        with self._lock:
            if leave != self.model_id:
                return
            earlier = replace(self._without_latest(), setback=None)
            while earlier.pushed:
                try:
                    recognizer = Recognizer.load(self._file(earlier.pushed[-1].id), self._threads, gpu=self._gpu)
                except ModelError as error:
                    log.error("%s; rolling back past it", error)
                    setback = Setback(earlier.pushed[-1].id, f"it does not load ({error})")
                    earlier = replace(earlier, pushed=earlier.pushed[:-1], setback=setback)
                    continue
                self._commit(earlier, recognizer)
                return
            raise RefusedError("it has no earlier model" + (" that is undamaged" if earlier.setback else ""))

    def _read_ledger(self) -> bool:
        """Returns whether the user has changed the configured file since the last push."""
        try:
            self._ledger = read_record(self._ledger_path, _Ledger())
        except FalcnError as error:
            log.warning("%s; pushed models are left out", error)
        return bool(self._ledger.pushed) and _id_of(self._configured) not in (None, self._ledger.configured)

    def _take_configured(self) -> bool:
        """Put the changed file in the place of the pushed models, which are given up only once it has loaded."""
        assert self._configured
        try:
            recognizer = Recognizer.load(self._configured, self._threads, gpu=self._gpu)
        except ModelError as error:
            log.error("%s; the pushed model runs instead", error)
            return False
        log.info("%s has changed since the last push, so it takes the pushed model's place", self._configured)
        self._note(_Ledger())
        self._switch(recognizer)
        return True

    def _prune(self, spare: Path | None = None) -> None:
        kept = {spare, self._ledger_path, *(self._file(model.id) for model in self._ledger.pushed)}
        with suppress(OSError):
            for path in [path for path in self._folder.iterdir() if path not in kept]:
                path.unlink()

    def _load_best(self) -> None:
        while path := self._path(self._ledger.pushed):
            try:
                self._switch(Recognizer.load(path, self._threads, gpu=self._gpu))
                return
            except ModelError as error:
                failure = error
            if self._ledger.pushed:
                self._give_up(f"it does not load ({failure})")
            elif self.setback:  # staying up lets a push mend it
                log.error("%s", failure)
                break
            else:
                raise failure
        self._switch(None)

    def _give_up(self, reason: str) -> None:
        setback = Setback(self._ledger.pushed[-1].id, reason)
        log.error("model %s is rolled back: %s", setback.model, reason)
        self._note(replace(self._without_latest(), setback=setback))

    def _without_latest(self) -> _Ledger:
        return replace(self._ledger, pushed=self._ledger.pushed[:-1], running_on=_boot_id(), crashes=0)

    def _commit(self, ledger: _Ledger, recognizer: Recognizer) -> None:
        write_record(self._ledger_path, ledger)
        self._ledger = ledger
        self._switch(recognizer)
        log.info("switched to model %s", recognizer.model_id)

    def _note(self, ledger: _Ledger) -> None:
        """A change that goes ahead even if the disk cannot record it."""
        if ledger != self._ledger:
            self._ledger = ledger
            try:
                write_record(self._ledger_path, ledger)
            except OSError as error:
                log.warning("%s cannot be written (%s)", self._ledger_path, error.strerror)

    def _switch(self, recognizer: Recognizer | None) -> None:
        self.recognizer, self._worked = recognizer, 0.0
        self._on_switch()

    def _path(self, pushed: tuple[_Pushed, ...]) -> Path | None:
        return self._file(pushed[-1].id) if pushed else self._configured

    def _file(self, model_id: str) -> Path:
        return self._folder / f"{model_id}.falcn"


def _id_of(path: Path | None) -> str | None:
    if path:
        with suppress(ModelError), open_model(path) as model:
            return model.id
    return None


def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return "unknown"
