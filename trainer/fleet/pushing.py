"""Sending a model to devices, a few first if wanted, and seeing that they keep it."""

import hashlib
import io
import threading
import time
import zipfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from edge_agent.errors import FalcnError
from edge_agent.modelfile.archive import ModelFile, open_model
from edge_agent.protocol.chunks import split_into_chunks
from edge_agent.protocol.commands import (
    CHECK_SECONDS,
    MAX_CHUNKS_AT_ONCE,
    Install,
    Offer,
    Place,
    RefusedError,
    Reply,
    Write,
)
from edge_agent.storage import StrPath
from trainer.fleet.connection import Fleet
from trainer.fleet.keys import Key
from trainer.fleet.operations import Outcome, last_known_model, run_on_devices, step_counter
from trainer.fleet.session import DeviceSession
from trainer.progress import Progress, silent

SOAK_SECONDS = 30.0
_SETTLE_SECONDS = 1.0
"""Long enough for a model to have met its first frames."""
_TRANSFERS_AT_ONCE = 8
_MOST_INSTALLS = 3
_STEPS = 100


def push(
    fleet: Fleet,
    model: StrPath,
    devices: Iterable[str],
    key: Key,
    *,
    stay: bool = False,
    first: int = 0,
    soak_seconds: float = SOAK_SECONDS,
    progress: Progress = silent,
) -> list[Outcome]:
    """Send a model file to the named devices, which check it and switch to it, and give each one's outcome.

    With `stay`, wait for offline devices. With `first`, that many canaries must run it for `soak_seconds` first.
    """
    if first < 0 or not 0 <= soak_seconds <= 86_400:
        raise FalcnError("--first must be 0 or more, and --soak from 0 to 86,400 seconds")
    names, rollout = list(dict.fromkeys(devices)), _Rollout(fleet, Path(model), key, progress)
    # A trial is best made on devices that are there, and not blind.
    blind = {name for name in names if fleet.device(name).health.isdisjoint({"ok", "starting"})}
    canaries = sorted(names, key=lambda name: (not fleet.reaches(name), name in blind))[:first]
    rest = [name for name in names if name not in canaries]
    outcomes = rollout.wave(canaries, stay, soak_seconds, "Trying it on the first", trial=True)
    if all(outcome.state == "done" for outcome in outcomes):
        outcomes += rollout.wave(rest, stay, _SETTLE_SECONDS, "Pushing")
    else:
        note = "not sent, since it did not succeed on the first devices"
        outcomes += [Outcome(name, "skipped", last_known_model(fleet, name), note) for name in rest]
    return sorted(outcomes, key=lambda outcome: names.index(outcome.device))


class _Rollout:
    def __init__(self, fleet: Fleet, path: Path, key: Key, progress: Progress) -> None:
        self._fleet, self._key, self._progress = fleet, key, progress
        self._data, self._offer = _read_model(path)
        self._chunks = list(split_into_chunks(io.BytesIO(self._data)))
        self._turns = threading.Semaphore(_TRANSFERS_AT_ONCE)
        self._chunks_there: dict[str, int] = {}
        self._installs: Counter[str] = Counter()

    def wave(self, names: list[str], stay: bool, seconds: float, step: str, *, trial: bool = False) -> list[Outcome]:
        """Deliver, let the devices run for a while, and ask them again. A `trial` also asks those that had it."""

        def report(done: int, total: int) -> None:
            there = sum(self._chunks_there.get(name, 0) for name in names) / len(self._chunks)
            self._progress(step, int(_STEPS * (0.9 * max(there, done) + 0.1 * done) / total + 1e-6), _STEPS)
            away = sum(not self._fleet.reaches(name) for name in names)
            if stay and away and away == total - done:
                self._progress("Waiting for offline devices", done, total)

        if not names:
            return []
        outcomes = run_on_devices(self._fleet, names, self._key, self._deliver, stay=stay, report=report)
        watched = [o.device for o in outcomes if o.state == "done" and (trial or self._installs[o.device])]
        if not watched:
            return outcomes
        started_at = time.monotonic()
        while (passed := time.monotonic() - started_at) < seconds:
            self._progress("Watching them run it", int(passed), int(seconds))
            time.sleep(min(0.1, seconds - passed))
        report_checks = step_counter("Asking what they run", self._progress)
        ask = self._check_trial if trial else self._check
        checks = run_on_devices(self._fleet, watched, self._key, ask, report=report_checks)
        later = {check.device: check for check in checks}
        return [_updated(outcome, later.get(outcome.device, outcome)) for outcome in outcomes]

    def _deliver(self, session: DeviceSession) -> str:
        model = self._offer.model
        with self._turns:
            # After a break it may still be checking the model, and answers when that is done.
            reply = session.begin(CHECK_SECONDS) if self._installs[session.device] else session.begin()
            if reply.model == reply.intended == model:
                return "updated" if self._installs[session.device] else "runs it already"
            if self._installs[session.device] and (cause := self._setback(reply)):
                raise RefusedError(cause)
            if self._installs[session.device] >= _MOST_INSTALLS:
                raise RefusedError("it drops out whenever it loads the model")
            session.ask(self._offer, CHECK_SECONDS)
            self._transfer(session)
        self._installs[session.device] += 1
        return self._confirm(session.ask(Install(model), CHECK_SECONDS + 60))

    def _transfer(self, session: DeviceSession) -> None:
        model = self._offer.model
        for start in range(0, len(self._chunks), MAX_CHUNKS_AT_ONCE):
            page = self._chunks[start : start + MAX_CHUNKS_AT_ONCE]
            lacking = set(session.ask(Place(model, page)).missing)
            missing = [chunk for position, chunk in enumerate(page) if position in lacking]
            self._chunks_there[session.device] = start + len(page) - len(missing)
            for _ in session.ask_all(Write(model, c.offset, self._data[c.offset : c.offset + c.size]) for c in missing):
                self._chunks_there[session.device] += 1

    def _check(self, session: DeviceSession) -> str:
        reply = session.begin()
        note = self._confirm(reply)
        if reply.crashes:
            raise RefusedError("its agent has crashed since it took the model")
        return note

    def _check_trial(self, session: DeviceSession) -> str:
        note = self._check(session)
        if not (session.latest and session.latest.camera_works):
            raise RefusedError("it has taken the model, but cannot try it: none of its cameras works")
        return note

    def _confirm(self, reply: Reply) -> str:
        if reply.model != self._offer.model:
            raise RefusedError(self._setback(reply) or "it has switched to another model meanwhile")
        return "updated"

    def _setback(self, reply: Reply) -> str | None:
        if not (setback := reply.setback) or setback.model != self._offer.model:
            return None
        return f"{'passed over' if setback.passed_over else 'rolled back'}: {setback.reason}"


def _read_model(path: Path) -> tuple[bytes, Offer]:
    """The file is read once, so that training over it meanwhile does no harm."""
    with open_model(path):
        data = path.read_bytes()
        model = ModelFile(zipfile.ZipFile(io.BytesIO(data)))
        for name in model.manifest.parts:
            model.read(name)
    return data, Offer(model.id, model.manifest.format, len(data), hashlib.sha256(data).hexdigest())


def _updated(outcome: Outcome, check: Outcome) -> Outcome:
    if check.state == "pending":
        return replace(outcome, state="failed", note="it took the model, and has gone offline since")
    note = outcome.note if check.state == "done" else check.note
    return replace(outcome, state=check.state, model=check.model, note=note)
