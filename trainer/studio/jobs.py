"""Long work in the background, which the page watches and can cancel."""

import logging
import threading
from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from edge_agent.errors import FalcnError
from trainer.progress import Progress

log = logging.getLogger(__name__)


class Job(Struct, frozen=True):
    """`number` tells a run from the one before."""

    number: int
    title: str
    state: Literal["running", "cancelling", "done", "cancelled", "failed"] = "running"
    step: str = ""
    done: int = 0
    total: int = 0
    result: object = None
    error: str | None = None


def words_of(error: Exception) -> str:
    """Fit for the page, even if it names a file whose name is not UTF-8."""
    words = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
    return words.encode(errors="backslashreplace").decode()


class _CancelledError(Exception):
    pass


class JobRunner:
    """Runs one job at a time. `job` is the latest."""

    def __init__(self) -> None:
        self.job: Job | None = None
        self._lock = threading.RLock()
        self._thread: threading.Thread | None = None

    @property
    def busy(self) -> bool:
        """Whether a job has yet to end."""
        return self.job is not None and self.job.state in ("running", "cancelling")

    def start(self, title: str, work: Callable[[Progress], object]) -> Job:
        """Run `work` on a thread, and give its job. While another runs, it raises `FalcnError`."""
        with self._lock:
            if self.job and self.busy:
                raise FalcnError(f"{self.job.title} is still under way: wait for it, or cancel it")
            self.job = Job(self.job.number + 1 if self.job else 1, title)
            self._thread = threading.Thread(target=self._run, args=(work,), name=title, daemon=True)
            self._thread.start()
            return self.job

    def cancel(self) -> None:
        """The job ends when it next reports its progress."""
        with self._lock:
            if self.busy:
                self._update(state="cancelling")

    def close(self) -> None:
        """Cancel any job, and wait for its end."""
        self.cancel()
        if self._thread:
            self._thread.join()

    def _run(self, work: Callable[[Progress], object]) -> None:
        try:
            self._update(result=work(self._progress), state="done")
        except _CancelledError:
            self._update(state="cancelled")
        except (FalcnError, OSError) as error:
            self._update(state="failed", error=words_of(error))
        except Exception as error:  # a fault of our own must not leave the page waiting
            log.exception("the job failed")
            self._update(state="failed", error=f"{type(error).__name__}: {words_of(error)}")

    def _progress(self, step: str, done: int, total: int) -> None:
        if self._update(step=step, done=done, total=total).state == "cancelling":
            raise _CancelledError

    def _update(self, **changes: object) -> Job:
        with self._lock:
            assert self.job
            self.job = replace(self.job, **changes)
            return self.job
