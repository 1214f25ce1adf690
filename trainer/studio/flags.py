"""Which photos deserve a second look."""

from typing import Literal

from msgspec import Struct

from trainer.reports.findings import Report
from trainer.studio.library import Item, copies


class Flag(Struct, frozen=True):
    """`about` is the photo that it copies, the label that it looks like, or why it cannot be read."""

    kind: Literal["duplicate", "suspect", "unreadable"]
    about: str


def flags_of(items: list[Item], report: Report | None) -> dict[str, Flag]:
    """Exact copies at once, and what the last training found among the photos that are still in place."""
    taught = {item.name: item for item in items if item.shelf == "gallery"}
    flags: dict[str, Flag] = {}
    for group in [*copies(list(taught.values())), *(report.duplicates if report else [])]:
        present = [name for name in group if name in taught]
        if len(present) > 1:
            first, second, *_ = present
            flags |= {name: Flag("duplicate", second if name == first else first) for name in present}
    if report:
        flags |= {suspect.image: Flag("suspect", suspect.looks_like) for suspect in report.suspects}
        flags |= {skipped.image: Flag("unreadable", skipped.reason) for skipped in report.skipped}
    return {name: flag for name, flag in flags.items() if name in taught}
