"""A model's photos, and searches among them that improve with each verdict."""

import hashlib
import threading
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from msgspec import Struct

from edge_agent.errors import FalcnError, PictureError
from edge_agent.index import IndexTable
from edge_agent.modelfile.archive import open_model
from edge_agent.modelfile.tables import NO_LABEL, Packed, PhotoTable
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import clip_box
from edge_agent.pictures.files import decode_picture, read_picture
from edge_agent.recognition.recognizer import Recognizer
from edge_agent.results import WHOLE_FRAME, Box
from edge_agent.storage import StrPath
from edge_agent.text import as_text
from trainer.arrays import normalize
from trainer.encoding.photos import thumbnail
from trainer.feedback.bags import describe
from trainer.feedback.cache import load_bags
from trainer.feedback.ranking import Example, rank
from trainer.feedback.regions import Bags, Tagger
from trainer.gallery.folder import list_photos
from trainer.gallery.judgements import save_verdicts
from trainer.progress import Progress, silent


class Hit(Struct, frozen=True):
    """A gallery photo, with the box and the tag of the region that gave it its score, and the user's verdict if any."""

    image: str
    label: str | None
    score: float
    box: Box = WHOLE_FRAME
    tag: str | None = None
    relevant: bool | None = None


class Feedback:
    """A model opened for searches with relevance feedback.

    One serves many searches, on any threads. The `gallery` is needed only for saving judgements.
    """

    def __init__(self, model: StrPath, gallery: StrPath | None = None) -> None:
        self._path, self.gallery = Path(model), None if gallery is None else Path(gallery)
        if self.gallery and not self.gallery.is_dir():
            raise FalcnError(f"{self.gallery}: no such gallery folder")
        with open_model(self._path) as file:
            self.recognizer = Recognizer(file)
            self.embeddings = normalize(file.table("index", IndexTable).embeddings())
            photos, self._thumbnails = file.table("photos", PhotoTable), file.table("thumbnails", Packed)
        self.names = [photos.paths[number].decode() for number in range(len(photos.paths))]
        self.label_numbers = photos.label_numbers()
        # macOS splits the accents off a name's letters, and a keyboard does not.
        self._numbers = {unicodedata.normalize("NFC", name): number for number, name in enumerate(self.names)}
        self._numbers |= {name: number for number, name in enumerate(self.names)}
        self._regions: tuple[Tagger, Bags] | None = None
        self._preparing = threading.Lock()

    def search(self, picture: Image) -> "Search":
        """Start a search for a BGR `uint8` array."""
        return Search(self, picture)

    def prepare(self, progress: Progress = silent) -> tuple[Tagger, Bags]:
        """Compute the photos' regions now, and give their tagger and bags.

        Otherwise the first ranking after a verdict waits for that.
        """
        with self._preparing:
            if self._regions is None:
                bags = load_bags(self._path, self._thumbnails, progress)
                tag = Tagger(bags, self.label_numbers)
                self._regions = tag, tag(bags, self.label_numbers)
            return self._regions

    def number_of(self, image: StrPath) -> int:
        """Find a photo's number by its path within the gallery or by its file's path, or raise `FalcnError`."""
        parts = Path(image).parts
        for skipped in range(len(parts) if Path(image).is_file() else 1):
            name = as_text("/".join(parts[skipped:]))
            number = self._numbers.get(name, self._numbers.get(unicodedata.normalize("NFC", name)))
            if number is not None and (not skipped or self._shows(Path(image), number)):
                return number
        raise FalcnError(
            f"the model has no photo '{as_text(Path(image))}': name it as results do, such as '{self.names[0]}'"
        )

    def label_of(self, number: int) -> str | None:
        """Give the label with this number, or None for `NO_LABEL`."""
        return None if number == NO_LABEL else self.recognizer.labels[number]

    def _shows(self, file: Path, number: int) -> bool:
        """Cameras reuse names, so a path that only ends like a photo's may lead to another."""
        with suppress(PictureError):
            return thumbnail(read_picture(file)) == self._thumbnails[number]
        return False


class Search:
    """One picture, and the verdicts on what it found. Get one from `Feedback.search`."""

    def __init__(self, feedback: Feedback, picture: Image) -> None:
        self._embedding = feedback.recognizer.embed(picture)
        self._feedback, self._picture = feedback, picture.copy()
        self._bag = describe(decode_picture(thumbnail(picture)))[None]
        self._verdicts: dict[int, bool] = {}

    def judge(self, relevant: Iterable[StrPath] = (), irrelevant: Iterable[StrPath] = ()) -> None:
        """Add verdicts on gallery photos. One on a photo that was judged before replaces the earlier."""
        good, bad = (dict.fromkeys(map(self._feedback.number_of, names)) for names in (relevant, irrelevant))
        if both := good.keys() & bad.keys():
            raise FalcnError(f"{self._feedback.names[min(both)]} cannot be both relevant and irrelevant")
        earlier = {
            photo: verdict for photo, verdict in self._verdicts.items() if photo not in good and photo not in bad
        }
        self._verdicts = earlier | dict.fromkeys(good, True) | dict.fromkeys(bad, False)

    def ranking(self, top: int = 20, *, unjudged: bool = False) -> list[Hit]:
        """Give the `top` best photos: first those judged relevant, unless `unjudged` is set, then the others."""
        feedback, verdicts = self._feedback, self._verdicts
        if top < 1:
            raise ValueError(f"top must be 1 or more, not {top}")
        if not verdicts:
            neighbors = feedback.recognizer.recognize(self._picture, top).neighbors
            return [Hit(neighbor.image, neighbor.label, neighbor.similarity) for neighbor in neighbors]
        tag, bags = feedback.prepare()
        query = Example(self._embedding, tag(self._bag, np.array([NO_LABEL])))
        good, bad = (np.array([p for p in verdicts if verdicts[p] is kind], int) for kind in (True, False))
        ranking = rank(query, feedback.embeddings, bags, good, bad, top)
        judged = np.isin(ranking.photos, good)
        places = np.concatenate([np.flatnonzero(judged & (not unjudged)), np.flatnonzero(~judged)])[:top]
        return [
            Hit(
                feedback.names[photo],
                feedback.label_of(feedback.label_numbers[photo]),
                1.0 if photo in verdicts else round(score, 4),
                clip_box(*bags.boxes[photo, region]),
                feedback.label_of(bags.tags[photo, region]),
                verdicts.get(photo),
            )
            for photo, score, region in zip(*(column[places].tolist() for column in ranking), strict=True)
        ]

    def save(self) -> Path:
        """Save the verdicts with the gallery for the next training, and give the file's path."""
        gallery, names = self._feedback.gallery, self._feedback.names
        if gallery is None:
            raise FalcnError("judgements are saved with a gallery, and none was given")
        if not self._verdicts:
            raise FalcnError("there are no judgements to save")
        verdicts = {names[photo]: verdict for photo, verdict in self._verdicts.items()}
        if verdicts.keys().isdisjoint(photo.name for photo in list_photos(gallery)):
            raise FalcnError(f"{gallery} is not this model's gallery: it has no {next(iter(verdicts))}")
        return save_verdicts(gallery, hashlib.sha256(self._picture.tobytes()).hexdigest()[:16], verdicts)
