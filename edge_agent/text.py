"""Users' text and file names, made safe to print."""

import os


def printable(text: str) -> str:
    """Escape the control characters in users' text, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() or c in "\u00a0\u200c\u200d\u3000" else ascii(c)[1:-1] for c in text)


def as_text(path: str | os.PathLike[str]) -> str:
    """Convert a path to text that can be printed and stored, even if its bytes on disk are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")
