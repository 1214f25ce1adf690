"""The gallery's latest model and the one before it."""

import shutil
import threading
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct

from edge_agent.encoders import Encoder, classic, read_encoders
from edge_agent.errors import FalcnError, ModelError, PictureError
from edge_agent.modelfile.archive import open_model
from edge_agent.protocol.events import timestamp
from edge_agent.storage import read_record, replacing, write_record
from trainer.feedback import Feedback
from trainer.gallery.folder import OWN_FOLDER, list_photos
from trainer.graphs.encoders.cards import WeightsUnavailableError
from trainer.presets import DEFAULT_PRESET
from trainer.progress import Progress
from trainer.studio.layout import Layout, map_of
from trainer.studio.library import Library
from trainer.training import Settings, train
from trainer.training.model_info import read_model_info
from trainer.training.retraining import EnrolledPhotosError, check_enrolled, unfiled_photos
from trainer.training.thumbnails import Thumbnails

Slot = Literal["model", "previous"]


class Choices(Struct, frozen=True):
    """The options of training that the page offers. `preset` may also be `classic`."""

    preset: str = DEFAULT_PRESET
    false_match_rate: float = Settings.false_match_rate
    closed_set: bool = False
    kind: str = "auto"
    drop_enrolled: bool = False

    def settings(self) -> Settings:
        """The same as training takes them. A wrong rate raises `FalcnError`."""
        plain = self.preset == classic.NAME
        return Settings(
            preset=DEFAULT_PRESET if plain else self.preset,
            encoders=[classic.NAME] if plain else [],
            false_match_rate=self.false_match_rate,
            closed_set=self.closed_set,
            kind=self.kind,
        )


class Run(Struct, frozen=True):
    """How a model came about. `gallery` is the fingerprint of what it was trained on."""

    time: str
    choices: Choices
    gallery: str


class _Runs(Struct, frozen=True):
    version: int = 1
    by_model: dict[str, Run] = {}


class Model:
    """One state of a model file. What only some views need is loaded when they ask."""

    def __init__(self, path: Path, gallery: Path) -> None:
        self.path, self.contents, self._gallery = path, read_model_info(path), gallery

    def encoders(self) -> list[Encoder]:
        """Its encoders, with their graphs."""
        with open_model(self.path) as file:
            return read_encoders(file)

    @cached_property
    def feedback(self) -> Feedback:
        """Its search with relevance feedback."""
        return Feedback(self.path, self._gallery)

    @cached_property
    def thumbnails(self) -> Thumbnails:
        """Its photos' thumbnails, by name."""
        return Thumbnails(self.path)

    @cached_property
    def unfiled_labels(self) -> list[str]:
        """The labels that have photos which were enrolled without a gallery."""
        return sorted({photo.label for photo in unfiled_photos(self.path)})

    @cached_property
    def layout(self) -> Layout:
        """The map of its clusters."""
        return map_of(self.path)


class Models:
    """The files are the truth here too: one that a command replaces or enrolls into is picked up."""

    def __init__(self, library: Library) -> None:
        self._library, self._folder = library, library.root / OWN_FOLDER
        self._runs_path = self._folder / "runs.json"
        self._lock = threading.Lock()
        self._loaded: dict[Slot, tuple[object, Model | ModelError]] = {}

    def look(self, slot: Slot = "model") -> Model | ModelError | None:
        """The model, or why its file cannot be used, or None if there is no file."""
        path = self._path(slot)
        with self._lock, suppress(OSError):
            stat = path.stat()
            mark = stat.st_ino, stat.st_size, stat.st_mtime_ns
            if slot not in self._loaded or self._loaded[slot][0] != mark:
                self._loaded[slot] = mark, self._load(path)
            return self._loaded[slot][1]
        return None

    def get(self, slot: Slot = "model") -> Model | None:
        """The model, or None if there is no usable one."""
        return found if isinstance(found := self.look(slot), Model) else None

    def latest(self) -> Model:
        """The latest model. Without one it raises `FalcnError`."""
        if not (model := self.get()):
            raise FalcnError("there is no model yet: train one first")
        return model

    def runs(self) -> dict[str, Run]:
        """How the studio trained each model, by the model's id."""
        try:
            return read_record(self._runs_path, _Runs()).by_model
        except FalcnError:  # they only decorate the report
            return {}

    def train(self, choices: Choices, progress: Progress) -> str:
        """Returns the model's id. The two models stay as they are unless training succeeds and gives another."""
        progress("Getting the network ready", 0, 0)
        self._check_enrolled(choices)
        run = Run(timestamp(), choices, self._library.fingerprint(self._library.scan()))
        self._library.own(self._folder).mkdir(exist_ok=True)
        draft = self._library.own(self._folder / "next.falcn")
        draft.unlink(missing_ok=True)
        try:
            train(self._library.root, draft, choices.settings(), progress)
        except WeightsUnavailableError as error:
            raise FalcnError("the preset's network cannot be downloaded: go online once, or choose Classic") from error
        except PictureError as error:  # only a photo that was read before can end a training
            raise FalcnError("a photo was moved or changed meanwhile: train again") from error
        self._check_enrolled(choices)  # a command may have enrolled something meanwhile
        model_id, old = read_model_info(draft).id, self.get()
        if old and old.contents.id != model_id:
            with replacing(self._library.own(self._path("previous"))) as copy:
                shutil.copyfile(old.path, copy)
        kept = {model.contents.id for model in (old, self.get("previous")) if model}
        runs = {other: earlier for other, earlier in self.runs().items() if other in kept} | {model_id: run}
        write_record(self._library.own(self._runs_path), _Runs(by_model=runs))
        draft.replace(self._path("model"))
        return model_id

    def _check_enrolled(self, choices: Choices) -> None:
        """Training writes to a draft, so it cannot tell by itself what the latest model would lose."""
        try:
            if not choices.drop_enrolled and (model := self.get()):
                check_enrolled(model.path, self._library.root, list_photos(self._library.root))
        except EnrolledPhotosError as error:
            raise FalcnError(
                f"the model would lose what was enrolled into it: {error.lost}. "
                'Add those photos to the gallery, or tick "Drop enrolled photos"'
            ) from error

    def _load(self, path: Path) -> Model | ModelError:
        if not self._library.holds(path):
            return ModelError(f"{path} is a link to something outside the gallery: put a copy there")
        try:
            return Model(path, self._library.root)
        except ModelError as error:
            return error

    def _path(self, slot: Slot) -> Path:
        return self._folder / f"{slot}.falcn"
