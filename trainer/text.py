"""Numbers and lists in words, for what the commands print."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from edge_agent.text import printable


def percent(share: float | None) -> str:
    """Format a share from 0 to 1 as a whole percentage, and None as a dash."""
    return "-" if share is None else f"{share:.0%}"


def count(number: int, noun: str) -> str:
    """Format a number with its noun, such as `1 photo` or `1,200 photos`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def join_first(items: Sequence[str], most: int = 4) -> str:
    """Join the first `most` items with semicolons, and say how many more there are."""
    return "; ".join(items[:most]) + (f"; and {len(items) - most:,} more" if len(items) > most else "")


def printable_lines(lines: Iterable[str]) -> str:
    """Join lines into one text, with the control characters in each escaped."""
    return "\n".join(map(printable, lines))


def local_time(stamp: str, layout: str) -> str:
    """A device's RFC 3339 time in this computer's zone, or as it is if it is no time."""
    try:
        return datetime.fromisoformat(stamp.replace("Z", "+00:00")).astimezone().strftime(layout)
    except (ValueError, OverflowError):
        return stamp
