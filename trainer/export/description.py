"""The files that explain an exported graph, and that tell a later export which files are its own to replace."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge_agent.errors import FalcnError
from edge_agent.modelfile.manifest import Label
from trainer.export.fusion import Input

FORMAT = 1
_DESCRIPTION, _LABELS = "model.json", "labels.txt"
_PRODUCERS = {"model.onnx": b"\x12\x05falcn:", "model.tflite": b"\x05\0\0\0falcn\0"}
"""The maker's name, as each format stores it. Release 0.1.0 kept no checksums, so its graphs are known by this."""


class Description(msgspec.Struct, frozen=True, omit_defaults=True):
    """The export's `model.json`. `sha256` has a checksum for each graph, and one for this file's other fields."""

    format: int
    model: str
    inputs: list[Input]
    labels: list[Label]
    sha256: dict[str, str] = {}

    def files(self) -> dict[str, bytes]:
        """The contents of `model.json` and `labels.txt`, by name."""
        own = {_DESCRIPTION: checksum(msgspec.json.encode(replace(self, sha256={})))} if self.sha256 else {}
        text = msgspec.json.encode(replace(self, sha256=dict(sorted((self.sha256 | own).items()))))
        names = "".join(f"{' '.join(label.name.splitlines())}\n" for label in self.labels)
        return {_DESCRIPTION: msgspec.json.format(text) + b"\n", _LABELS: names.encode()}

    def matches(self, name: str, content: bytes) -> bool:
        """Whether this is the content that the export wrote under that name."""
        if name not in _PRODUCERS:
            return content == self.files()[name]
        return checksum(content) == self.sha256[name] if name in self.sha256 else _PRODUCERS[name] in content


def checksum(content: bytes) -> str:
    """SHA-256, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def read_description(folder: Path) -> Description | None:
    """That of the export in a folder, or None if it holds none."""
    with suppress(OSError, ValueError):
        return msgspec.json.decode((folder / _DESCRIPTION).read_bytes(), type=Description)
    return None


def check_replaceable(contents: Mapping[Path, bytes], earlier: Description | None) -> None:
    """Refuse to write these contents over anything but the same, or files as the `earlier` export left them."""

    def is_own(path: Path) -> bool:
        found = path.read_bytes()
        return found == contents[path] or bool(earlier and earlier.matches(path.name, found))

    if others := [path for path in contents if os.path.lexists(path) and not (path.is_file() and is_own(path))]:
        # Once the description is spoilt, the rest cannot be vouched for either.
        path = next((path for path in others if path.name == _DESCRIPTION), others[0])
        raise FalcnError(
            f"{path} is not from falcn export, or was changed since, so nothing was written: "
            "move it away, or choose another folder"
        )
