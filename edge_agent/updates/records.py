"""Small JSON files in the state folder, each with a version, and each replaced as a whole."""

from pathlib import Path
from typing import Protocol, TypeVar

import msgspec

from edge_agent.errors import FalcnError
from edge_agent.storage import replacing


class _Record(Protocol):
    @property
    def version(self) -> int: ...


R = TypeVar("R", bound=_Record)


def read_record(path: Path, blank: R) -> R:
    """`blank` gives the type and the version, and stands in for a file that does not exist."""
    try:
        record = msgspec.json.decode(path.read_bytes(), type=type(blank))
    except (FileNotFoundError, NotADirectoryError):
        return blank
    except (OSError, ValueError) as error:
        raise FalcnError(f"{path} cannot be read ({error})") from error
    if record.version != blank.version:
        raise FalcnError(f"{path} was written by another release of falcn")
    return record


def write_record(path: Path, record: _Record) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.encode(record))
