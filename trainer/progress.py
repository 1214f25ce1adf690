"""Showing how far a long job has come."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[str, int, int], None]
"""Takes a step's name, the items done and their total. It may raise to cancel the job."""


def silent(step: str, done: int, total: int) -> None:
    """Shows nothing."""


def track(items: Iterable[T], step: str, total: int, progress: Progress) -> Iterator[T]:
    """Yield the `total` items, and report to `progress` after each."""
    progress(step, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        progress(step, done, total)


class ProgressBars:
    """A context that shows each step on standard error: as a bar in a terminal, and as one line in a log."""

    def __init__(self) -> None:
        from rich import console, progress

        self._terminal = sys.stderr.isatty()
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True),
            transient=True,
            disable=not self._terminal,
        )
        self._tasks: dict[str, progress.TaskID] = {}

    def __enter__(self) -> Progress:
        self._bars.start()
        return self._show

    def __exit__(self, *_: object) -> None:
        if self._terminal:
            self._bars.stop()

    def _show(self, step: str, done: int, total: int) -> None:
        if step not in self._tasks:
            self._tasks[step] = self._bars.add_task(step)
            if not self._terminal:
                print(f"{step}...", file=sys.stderr)
        self._bars.update(self._tasks[step], completed=done, total=total)
