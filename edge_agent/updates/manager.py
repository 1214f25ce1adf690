"""Which model a device runs: the latest that works, with a trial for each new one and a way back."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from edge_agent.errors import FalcnError, ModelError, is_interrupt, is_out_of_memory
from edge_agent.protocol.commands import Offer, RefusedError, Setback
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.runtime.gpu import Gpu
from edge_agent.text import as_text
from edge_agent.updates.download import Download
from edge_agent.updates.sandbox import self_test_in_subprocess
from edge_agent.updates.store import Entry, Ledger, ModelStore

log = logging.getLogger(__name__)

KEPT_MODELS = 4
TRIAL_SECONDS = 3600.0
MOST_CRASHES = 3
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 30.0, 3600.0


class ModelManager:
    """Safe on any thread. `on_switch` is called whenever `recognizer` has changed.

    A model is given up only for what it does on trial. One that does not load, or runs out of memory, may be sound. It
    is only passed over: the ledger stays as it is, and the model is tried again later and at the next start.
    """

    def __init__(
        self,
        state: Path,
        configured: Path | None,
        threads: int = 1,
        on_switch: Callable[[], None] = lambda: None,
        gpu: Gpu | None = None,
    ) -> None:
        self.recognizer: Recognizer | None = None
        self._store = ModelStore(state, configured)
        self._threads, self._gpu, self._on_switch = threads, gpu, on_switch
        self._lock = threading.Lock()
        self._ledger = Ledger()
        self._worked = 0.0
        self._incoming: str | None = None
        self._passed_over: dict[str, str] = {}
        """Why, by the id of each, the newest first."""
        self._retry_at, self._retry_seconds = 0.0, _FIRST_RETRY_SECONDS

    @property
    def model_id(self) -> str | None:
        return recognizer.model_id if (recognizer := self.recognizer) else None

    @property
    def on_trial(self) -> bool:
        return any(entry.on_trial and entry.id not in self._passed_over for entry in self._ledger.pushed[-1:])

    @property
    def crashes(self) -> int:
        """How often the agent has crashed with the model on trial."""
        return self._ledger.crashes

    @property
    def setback(self) -> Setback | None:
        """The model that should run and does not, and why."""
        passed_over = (Setback(*pair, passed_over=True) for pair in list(self._passed_over.items()))
        return next(passed_over, self._ledger.setback)

    @property
    def displaced(self) -> str | None:
        """The pushed model whose place a changed configured file has taken. A rollback returns to it."""
        match self._ledger.pushed[-2:]:
            case (Entry(local=False) as pushed, Entry(local=True)):
                return pushed.id
        return None

    @property
    def error(self) -> str | None:
        """What was wrong with the state folder's ledger at this start."""
        return self._store.error

    def file_in_use(self) -> Path | None:
        """The model that `start` would try first. Asking changes nothing on disk."""
        ledger = self._store.read_ledger()
        if ledger.pushed and self._store.configured_id in (None, ledger.configured):
            return self._store.path_of(ledger.pushed[-1].id)
        return self._store.configured

    def start(self) -> None:
        """Load the model to run. Raises if that is the configured file, and it is unusable."""
        self._ledger = self._store.open()
        if self._ledger.pushed and self._take_configured():
            return
        if self.on_trial:
            self._count_crash()
        try:
            self._load_best()
        except BaseException:  # a stop or an error that is reported is no crash
            self.close()
            raise

    def back_up(self) -> None:
        """Copy the configured model if it runs, so that a push can be undone even after that file is overwritten."""
        self._prune()
        if (running := self.model_id) and running == self._store.configured_id:
            self._store.back_up(running)

    def close(self) -> None:
        """Note that the agent did not crash."""
        with self._lock:
            self._note(replace(self._ledger, running_on=None, loading=False))

    def credit(self, seconds: float) -> None:
        """Count time in which the model has answered frames. Enough of it ends the trial."""
        self._worked += seconds
        if self._worked >= TRIAL_SECONDS and self.on_trial:
            with self._lock:
                pushed = self._ledger.pushed
                proven = (*pushed[:-1], *(replace(entry, on_trial=False) for entry in pushed[-1:]))
                self._note(replace(self._ledger, pushed=proven, running_on=None, crashes=0))

    def blame(self, recognizer: Recognizer, error: Exception) -> bool:
        """Leave a model on trial that has failed on a frame. Returns whether it is out of use now."""
        with self._lock:
            if recognizer is self.recognizer and self.on_trial:
                reason = f"it failed on a frame ({type(error).__name__}: {str(error)[:300]})"
                if is_out_of_memory(error):
                    self._pass_over(recognizer.model_id, reason)
                else:
                    self._give_up(reason)
                self._load_best()
                self._prune()
            return recognizer is not self.recognizer

    def retry(self) -> None:
        """Call this now and then, on the thread that installs. It returns to a passed-over model that works again."""
        if not self._passed_over or time.monotonic() < self._retry_at:
            return
        self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)
        self._retry_at = time.monotonic() + self._retry_seconds
        for place, model_id in enumerate(list(self._passed_over)):
            try:
                self_test_in_subprocess(self._store.path_of(model_id), model_id, self._gpu)
                recognizer = self._load(self._store.path_of(model_id))
            except (FalcnError, OSError):
                continue
            with self._lock:
                self._passed_over = dict(list(self._passed_over.items())[:place])
                self._run(recognizer)
            log.info("model %s works again", model_id)
            return

    def expect(self, offer: Offer) -> Download:
        """Make room for an offered model, and give the download that will put it together."""
        self.back_up()
        sources = map(self._store.path_of, filter(None, (self.model_id, offer.model)))
        return Download(offer, self._store.download_path(offer.model), sources)

    def install(self, download: Download) -> None:
        """Check the model and switch to it. Until the ledger is replaced, nothing that a restart reads has changed."""
        model_id = download.offer.model
        download.verify()
        self_test_in_subprocess(download.path, model_id, self._gpu)
        self._incoming = model_id
        try:
            self._store.add(model_id, download.path)
            recognizer = self._load(self._store.path_of(model_id))
            with self._lock:
                first = (Entry(self.model_id, on_trial=False, local=True),) if self.model_id else ()
                self._commit(self._with_latest(Entry(model_id), self._ledger.pushed or first), recognizer)
        finally:
            self._incoming = None
            self._prune()

    def roll_back(self, leave: str | None) -> None:
        """Go back to the latest earlier model that still loads, if `leave` runs or is passed over."""
        with self._lock:
            if leave not in (self.model_id, *self._passed_over):
                return
            if self._passed_over and self.recognizer:  # the earlier model runs already, and now it stays
                kept = tuple(entry for entry in self._ledger.pushed if entry.id not in self._passed_over)
                self._return_to(kept, self.recognizer, None)
                return
            ids, setback = [entry.id for entry in self._ledger.pushed], None
            for place in reversed(range(ids.index(leave) if leave in ids else 0)):
                try:
                    recognizer = self._load(self._store.path_of(ids[place]))
                except ModelError as error:
                    if is_out_of_memory(error):
                        raise RefusedError("it has too little memory just now to load the earlier model") from error
                    log.error("%s; rolling back past it", error)
                    setback = Setback(ids[place], f"it does not load ({error})")
                    continue
                self._return_to(self._ledger.pushed[: place + 1], recognizer, setback)
                return
            raise RefusedError("it has no earlier model" + (" that is undamaged" if setback else ""))

    def _return_to(self, pushed: tuple[Entry, ...], recognizer: Recognizer, setback: Setback | None) -> None:
        self._commit(replace(self._ledger, pushed=pushed, crashes=0, setback=setback), recognizer)
        self._prune()

    def _take_configured(self) -> bool:
        """If the user has changed the configured file, and it loads, put it on top of the pushed models."""
        path, model_id = self._store.configured, self._store.configured_id
        if path and not model_id:
            log.warning("%s is missing or damaged, so the pushed model runs", path)
        if not path or not model_id or model_id == self._ledger.configured:
            return False
        *earlier, latest = self._ledger.pushed
        if model_id == latest.id:
            self._note(replace(self._ledger, configured=model_id))
            return False
        try:
            recognizer = self._load(path)
        except ModelError as error:
            log.error("%s; the pushed model runs instead", error)
            return False
        kept = tuple(earlier) if latest.local else self._ledger.pushed
        self._note(self._with_latest(Entry(model_id, on_trial=False, local=True), kept))
        self._switch(recognizer)
        if self.displaced:
            log.warning("%s has changed, so it displaces pushed model %s: falcn rollback returns", path, self.displaced)
        return True

    def _with_latest(self, entry: Entry, earlier: tuple[Entry, ...]) -> Ledger:
        pushed = (*(other for other in earlier if other.id != entry.id), entry)[-KEPT_MODELS:]
        return Ledger(pushed=pushed, configured=self._store.configured_id or self._ledger.configured, tagged=True)

    def _count_crash(self) -> None:
        ledger = self._ledger
        if ledger.running_on == _boot_id() and ledger.loading:
            ledger = replace(ledger, failed_loads=ledger.failed_loads + 1)
        elif ledger.running_on == _boot_id():
            ledger = replace(ledger, crashes=ledger.crashes + 1)
        if ledger.crashes >= MOST_CRASHES:
            self._give_up(f"the agent crashed {ledger.crashes} times with it")
        elif ledger.failed_loads >= MOST_CRASHES:  # it has loaded here before, so the fault is likely the machine's
            self._note(replace(ledger, failed_loads=0, running_on=None, loading=False))
            self._pass_over(ledger.pushed[-1].id, f"the agent crashed {ledger.failed_loads} times as it loaded it")
        else:
            self._note(replace(ledger, running_on=_boot_id(), loading=True))

    def _load_best(self) -> None:
        for entry in reversed(self._ledger.pushed):
            if entry.id not in self._passed_over:
                try:
                    return self._run(self._load(self._store.path_of(entry.id)))
                except ModelError as error:
                    self._pass_over(entry.id, f"it does not load ({error})")
        try:
            self._run(self._load(self._store.configured) if self._store.configured else None)
        except ModelError as error:
            if not self.setback:
                raise
            log.error("%s", error)
            self._run(None)  # staying up lets a push mend it

    def _load(self, path: Path) -> Recognizer:
        try:
            return Recognizer.load(path, self._threads, gpu=self._gpu)
        except Exception as error:  # short of memory, each library fails in a way of its own
            if is_interrupt(error):
                raise KeyboardInterrupt from error
            if isinstance(error, ModelError):
                raise
            raise ModelError(f"{path}: {type(error).__name__}: {error}") from error

    def _pass_over(self, model_id: str, reason: str) -> None:
        log.error("model %s is passed over for now: %s", model_id, reason)
        self._passed_over[model_id] = as_text(reason)
        self._retry_at = time.monotonic() + self._retry_seconds

    def _give_up(self, reason: str) -> None:
        setback = Setback(self._ledger.pushed[-1].id, reason)
        log.error("model %s is rolled back: %s", setback.model, reason)
        self._note(replace(self._ledger, pushed=self._ledger.pushed[:-1], crashes=0, setback=setback))

    def _commit(self, ledger: Ledger, recognizer: Recognizer) -> None:
        """A change that was asked for. It happens only if the disk records it."""
        self._store.write_ledger(ledger := replace(ledger, running_on=_boot_id(), loading=False))
        self._ledger, self._passed_over, self._retry_seconds = ledger, {}, _FIRST_RETRY_SECONDS
        self._switch(recognizer)
        log.info("switched to model %s", recognizer.model_id)

    def _note(self, ledger: Ledger) -> None:
        """A change that goes ahead even if the disk cannot record it."""
        if ledger != self._ledger:
            self._ledger = ledger
            try:
                self._store.write_ledger(ledger)
            except OSError as error:
                log.warning("the ledger of models cannot be written (%s)", error.strerror)

    def _run(self, recognizer: Recognizer | None) -> None:
        running_on = _boot_id() if self.on_trial else None
        self._note(replace(self._ledger, running_on=running_on, loading=False, failed_loads=0))
        self._switch(recognizer)

    def _switch(self, recognizer: Recognizer | None) -> None:
        self.recognizer, self._worked = recognizer, 0.0
        self._on_switch()

    def _prune(self) -> None:
        self._store.prune({self.model_id, self._incoming, *(entry.id for entry in self._ledger.pushed)})


def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return "unknown"
