"""Normalizing labels, and finding those that must be a mistake."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection

_SPLIT = re.compile(r"(?i)(?P<train>train)(ing)?|test(ing)?|val(id(ation)?)?|dev|eval")


def as_label(text: str) -> str:
    """Normalize a typed or file name into a label: macOS splits accents off, and spaces at the ends go unseen."""
    return "/".join(level.strip() for level in unicodedata.normalize("NFC", text).split("/")).rstrip("/")


def find_label_conflict(labels: Collection[str]) -> str | None:
    """Give a message if these labels would teach one thing under two names, and else None.

    Such a thing would be named by chance or not at all.
    """
    if splits := _splits(labels):
        return (
            f"{' and '.join(splits)} are parts of a data set, not things to recognise: "
            f"train on the folder {splits[0]} alone, and give {splits[1]} to falcn evaluate"
        )
    first: dict[str, str] = {}
    for label in sorted(labels):
        if (twin := first.setdefault(label.casefold(), label)) != label:
            return f"the labels '{twin}' and '{label}' differ only in case: merge them, or give them different names"
    return None


def _splits(labels: Collection[str]) -> list[str]:
    """A training folder and those beside it, if they hold the same labels or are all that there is."""
    tops = {label.partition("/")[0] for label in labels}
    roles = {top: role for top in tops if (role := _SPLIT.fullmatch(top))}
    if len(roles) < 2 or not any(role["train"] for role in roles.values()):
        return []
    within = Counter(rest for top, _, rest in (label.partition("/") for label in labels) if top in roles and rest)
    if len(roles) < len(tops) and max(within.values(), default=0) < 2:
        return []
    return [f"{top}/" for top in sorted(roles, key=lambda top: (not roles[top]["train"], top))]
