"""Numbers and lists in words, for what the commands print."""

from collections.abc import Iterable, Sequence

from edge_agent.text import printable


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_of(items: Sequence[str], most: int = 4) -> str:
    return "; ".join(items[:most]) + (f"; and {len(items) - most:,} more" if len(items) > most else "")


def printable_lines(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))
