"""Every change that the studio makes to a gallery, and its undoing. No photo is ever deleted."""

import itertools
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from edge_agent.errors import FalcnError
from edge_agent.text import as_text
from trainer.gallery.filing import TRASH, file_photo, folder_for
from trainer.gallery.folder import OWN_FOLDER
from trainer.gallery.labels import as_label
from trainer.gallery.live_photos import live_photo_partners, live_videos
from trainer.studio.library import INBOX, STRANGERS, GoneError, Library
from trainer.studio.moves import Move, can_rename, move_file, prune, rename_folder
from trainer.text import count

_REMEMBERED_STEPS = 200
_UNUSABLE = re.compile(r"[\x00-\x1f\x7f\\]")


@dataclass
class Step:
    """One action of the user's. Adding a photo is noted as a move out of the trash, so undoing it loses nothing."""

    id: int
    words: str = ""
    moves: list[Move] = field(default_factory=list)


class Editor:
    """Safe on any thread. A label of "" is the gallery's top, and None stands for the strangers.

    While `is_training`, the photos that it reads stay where they are, or the model would lack them.
    """

    def __init__(self, library: Library, is_training: Callable[[], bool] = bool) -> None:
        self._library, self._root, self._is_training = library, library.root, is_training
        self._kept = {self._root / folder for folder in ("", OWN_FOLDER, INBOX)}  # a job may be about to write there
        self._lock = threading.RLock()
        self._steps: list[Step] = []
        self._ids = itertools.count(1)

    @property
    def latest(self) -> Step | None:
        """The last step that can be undone, if any."""
        return next(reversed(self._steps), None)

    def create(self, label: str) -> str:
        """Returns the label as the gallery spells it."""
        (folder := self._named_folder(label)).mkdir(parents=True, exist_ok=True)
        return as_label(self._library.name_of(folder))

    def add(self, file: Path, label: str | None, joining: int | None = None) -> Step:
        """Copy a file in, unless its folder has it already. `joining` is the step of the same drop's earlier files."""
        folder = self._folder(label)
        with self._step(joining) as step:
            before = set(folder.iterdir()) if folder.is_dir() else set()
            if (path := folder / file_photo(file, folder)) not in before:
                step.moves.append(Move.noted(self._in_trash(path), path))
            step.words = f"Added {count(len(step.moves), 'photo')}"
        return step

    def move(self, names: list[str], label: str | None) -> Step:
        """Move photos to a label's folder or, with None, to the strangers."""
        folder = self._folder(label)
        if label is None and len(names) > 1:  # training takes the strangers in one folder for one thing
            folder /= next(name for n in itertools.count(1) if not (folder / (name := f"group {n}")).exists())
        with self._step() as step:
            paths = [path for path in self._paths(names) if path.parent != folder]
            self._carry(step, ((path, folder / path.name) for path in paths))
            place = "the strangers" if label is None else self._library.name_of(folder) if label else "no label"
            step.words = f"Moved {count(len(paths), 'photo')} to {place}"
        return step

    def remove(self, names: list[str]) -> Step:
        """Move photos to the trash."""
        with self._step() as step:
            paths = [path for path in self._paths(names) if not path.is_relative_to(self._root / TRASH)]
            self._carry(step, ((path, self._in_trash(path)) for path in paths))
            step.words = f"Moved {count(len(paths), 'photo')} to the trash"
        return step

    def restore(self, names: list[str]) -> Step:
        """Move photos from the trash to where they were."""
        trash = self._root / TRASH
        with self._step() as step:
            paths = [path for path in self._paths(names) if path.is_relative_to(trash)]
            self._carry(
                step, ((path, self._spelled(path.parent.relative_to(trash).parts) / path.name) for path in paths)
            )
            step.words = f"Restored {count(len(paths), 'photo')}"
        return step

    def rename(self, label: str, to: str) -> Step:
        """The folder is renamed with all that it holds. If the new label exists, the photos join it."""
        with self._step() as step:
            source, target = self._named_folder(label), self._named_folder(to)
            if not source.is_dir():
                raise GoneError(f"the label '{label}' is no longer there")
            if target == source:  # only the case differs
                target = source.with_name(as_label(to).rpartition("/")[2])
            names = self._names_in(source)
            if not can_rename(source, target) or len({name.rpartition("/")[0] for name in names}) > 1:
                merged = self.move(names, to)
                prune(source, self._kept)
                return merged
            if target != source:
                self._check_free([source])
                step.moves.append(rename_folder(source, target))
                prune(source.parent, self._kept)
            step.words = f"Renamed {label} to {self._library.name_of(target)}"
        return step

    def remove_label(self, label: str) -> Step:
        """Move a label's photos to the trash, and remove its folder if that is then empty."""
        with self._lock:
            folder = self._named_folder(label)
            step = self.remove(self._names_in(folder))
            prune(folder, self._kept)
        step.words = step.words if step.moves else f"Removed {label}"
        return step

    def undo(self, step_id: int) -> str:
        """Take back what has stayed as the step left it. Returns a few words on the result."""
        with self._lock:
            if not (step := next((step for step in self._steps if step.id == step_id), None)):
                raise GoneError("that has been undone already")
            self._check_free(move.target for move in step.moves)
            undone = [self._take_back(move) for move in reversed(step.moves)]
            self._steps.remove(step)
        left = f", but for {undone.count(False)} moved or changed since" if not all(undone) else ""
        return f"Undid: {step.words}{left}"

    def _take_back(self, move: Move) -> bool:
        if not move.stands:
            return False
        there, home = self._library.own(move.target), self._library.own(move.source)
        if not there.is_dir():
            move_file(there, home)
        elif can_rename(there, home):
            rename_folder(there, home)
        else:
            raise FalcnError(f"{self._library.name_of(home)} exists again: rename the label to merge the two")
        prune(there.parent, self._kept)
        return True

    @contextmanager
    def _step(self, joining: int | None = None) -> Iterator[Step]:
        """What was done before a failure can be undone too."""
        with self._lock:
            known = next((step for step in self._steps if step.id == joining), None)
            step = known or Step(next(self._ids), "A change that was cut short")
            try:
                yield step
            finally:
                if step.moves and not known:
                    self._steps = [*self._steps[1 - _REMEMBERED_STEPS :], step]

    def _carry(self, step: Step, journeys: Iterable[tuple[Path, Path]]) -> None:
        checked = [(source, self._library.own(target.parent) / target.name) for source, target in journeys]
        self._check_free(source for source, _ in checked)
        for source, target in checked:
            # Under a name that makes a Live Photo with another file, the gallery would hide the video.
            step.moves.append(move := move_file(source, target, lambda path: bool(live_photo_partners(path))))
            self._carry_facts(step, source, move.target)
            step.moves += [move_file(clip, move.target.with_suffix(clip.suffix)) for clip in live_videos(source)]
        for folder in {source.parent for source, _ in checked}:
            prune(folder, self._kept)

    def _check_free(self, paths: Iterable[Path]) -> None:
        untaught = (self._root / TRASH, self._root / INBOX)
        if self._is_training() and not all(any(map(path.is_relative_to, untaught)) for path in paths):
            raise FalcnError("training is reading these photos: wait for it, or cancel it under Train")

    def _carry_facts(self, step: Step, source: Path, target: Path) -> None:
        """What a device said of a picture is in the inbox as long as the picture is, and otherwise in the trash."""
        inboxes = (self._root / INBOX, self._root / TRASH / INBOX)
        if source.parent in inboxes and (facts := source.with_suffix(".json")).is_file():
            folder = self._library.own(target.parent if target.parent in inboxes else inboxes[1])
            if (wanted := folder / target.with_suffix(".json").name) != facts:
                step.moves.append(move_file(facts, wanted))

    def _paths(self, names: list[str]) -> list[Path]:
        return [self._library.own(item.photo.path) for item in self._library.items(names)]

    def _names_in(self, folder: Path) -> list[str]:
        """And those in its twins, whose names differ by spaces or by how accents are stored."""
        label = as_label(self._library.name_of(folder))
        return [item.name for item in self._library.scan() if (item.shelf, item.photo.label) == ("gallery", label)]

    def _in_trash(self, path: Path) -> Path:
        return self._root / TRASH / path.relative_to(self._root)

    def _folder(self, label: str | None) -> Path:
        if label is None:
            return self._library.own(self._root / STRANGERS)
        return self._named_folder(label) if label else self._root

    def _named_folder(self, label: str) -> Path:
        if not as_label(label):
            raise FalcnError("a label needs a name")
        folder = self._spelled(folder_for(self._root, as_label(label)).relative_to(self._root).parts)
        if _UNUSABLE.search(label) and not folder.is_dir():
            raise FalcnError("a new label cannot have backslashes or control characters")
        return self._library.own(folder)

    def _spelled(self, levels: Iterable[str]) -> Path:
        """An existing folder is taken even if its case differs, as it would be on Windows or a Mac."""
        folder = self._root
        for level in levels:
            others = sorted(path for path in folder.iterdir() if path.is_dir()) if folder.is_dir() else []
            spelled = {as_label(as_text(path.name)): path for path in others}
            folded = {name.casefold(): path for name, path in spelled.items()}
            name = as_label(as_text(level))
            folder = spelled.get(name) or folded.get(name.casefold()) or folder / level
        return folder
