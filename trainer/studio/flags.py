"""Which photos deserve a second look."""

from typing import Literal

from msgspec import Struct

from trainer.gallery.videos import split_frame_name
from trainer.studio.library import Item, copies
from trainer.training.report import Report


class Flag(Struct, frozen=True):
    """`about` is the photo that it copies, the label that it looks like, or why it cannot be read.

    A contradiction is a copy under another label.
    """

    kind: Literal["duplicate", "contradiction", "suspect", "unreadable"]
    about: str


def flags_of(items: list[Item], report: Report | None) -> dict[str, Flag]:
    """Exact copies at once, and what the last training found among the photos that are still in place."""
    taught = {item.name: item for item in items if item.shelf == "gallery"}
    labels = {name: item.photo.label for name, item in taught.items()}
    report = report or Report(photos=0, labels=0)

    def file_of(photo: str) -> str:
        """The report names a video's frames."""
        return split_frame_name(photo)[0]

    duplicates, contradictions = {}, {}
    for group in [*copies(list(taught.values())), *report.duplicates]:
        present = [name for name in dict.fromkeys(map(file_of, group)) if name in taught]
        rivals = {label: name for name in present if (label := labels[name])}
        for name in present:
            if twin := next((other for other in present if other != name), None):
                duplicates[name] = Flag("duplicate", twin)
            if labels[name] and (rival := next((rivals[label] for label in rivals if label != labels[name]), None)):
                contradictions[name] = Flag("contradiction", rival)
    suspects = {file_of(suspect.image): Flag("suspect", suspect.looks_like) for suspect in report.suspects}
    unreadable = {file_of(skipped.image): Flag("unreadable", skipped.reason) for skipped in report.skipped}
    flags = duplicates | suspects | contradictions | unreadable
    return {name: flag for name, flag in flags.items() if name in taught}
