"""PNG files that say which command drew them, so that it replaces its own drawings and never a photo."""

from pathlib import Path

from PIL import Image, PngImagePlugin

from edge_agent.errors import FalcnError
from edge_agent.storage import replacing


def check_drawing(target: Path, command: str) -> None:
    """Refuse, before the work, a target that `save_drawing` cannot or must not write."""
    if target.suffix.lower() != ".png":
        raise FalcnError(f"{target}: the name must end in .png, which keeps every pixel exact")
    if not target.parent.is_dir():
        raise FalcnError(f"{target.parent}: no such folder for the drawing")
    if target.exists() and target.stat().st_size and command.encode() not in target.read_bytes():
        raise FalcnError(f"{target} exists and is not from {command}, so it is left as it is: choose another name")


def save_drawing(drawing: Image.Image, target: Path, command: str) -> None:
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", command)
    with replacing(target) as draft:
        drawing.save(draft, "PNG", pnginfo=notes)
