"""Listing, showing and changing the gallery."""

import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from flask import Blueprint, Response, request
from msgspec import Struct

from edge_agent.errors import FalcnError, PictureError
from edge_agent.pictures import files
from edge_agent.text import as_text
from trainer.gallery import samples, videos
from trainer.gallery.folder import list_photos
from trainer.studio import previews
from trainer.studio.api import answer, body, jpeg_answer, workspace
from trainer.studio.editing import Step
from trainer.studio.flags import flags_of
from trainer.studio.library import GoneError

routes = Blueprint("gallery", __name__)

_UNPORTABLE = re.compile(r'[\x00-\x1f\\<>:"|?*]')


class Selection(Struct):
    """Photos, by their names in the listing."""

    names: list[str]


class Filing(Selection):
    """Photos and the label to give them. None makes them strangers."""

    label: str | None


class Naming(Struct):
    """A label and, for renaming, its new name."""

    label: str
    to: str = ""


@routes.get("/gallery")
def listing() -> Response:
    """An unchanged gallery is answered with 304, which the page asks for every few seconds."""
    library, model = workspace().library, workspace().models.get()
    items, latest = library.scan(), workspace().editor.latest
    response = answer(
        {
            "folder": as_text(library.root),
            "fingerprint": library.fingerprint(items),
            "photos": [(i.name, i.shelf, i.photo.label, i.version, i.photo.moment is not None) for i in items],
            "empty": library.empty_labels(),
            "flags": flags_of(items, model.contents.report if model else None),
            "undo": latest and {"step": latest.id, "words": latest.words},
            "limit": files.MAX_FILE_BYTES,
            "suffixes": sorted(files.SUFFIXES | videos.SUFFIXES),
        }
    )
    response.add_etag()
    response.make_conditional(request)
    return response


@routes.get("/picture")
def picture() -> Response:
    """A photo that has moved since training is still shown, by the model's thumbnail."""
    name, library = request.args.get("name", ""), workspace().library
    if not (item := library.find(name)):
        data = _from_model(name)
    elif "large" in request.args:
        data = previews.large(library.shown(item))
    else:
        data = previews.tile(library.shown(item), item.version)
    return jpeg_answer(data)


def _from_model(name: str) -> bytes:
    if model := workspace().models.get():
        with suppress(KeyError):
            return model.thumbnails[name]
    raise GoneError(f"{name} is not in the gallery")


@routes.put("/photos")
def upload() -> Response:
    """The body is the file, which is stored as it is if it can be read. Without a `label` it is a stranger."""
    given = request.args.get("name", "")
    name = _UNPORTABLE.sub("-", given.rpartition("/")[2]).lstrip(".")
    with tempfile.TemporaryDirectory(prefix="falcn-") as folder:
        if (file := Path(folder, name)).suffix.lower() not in files.SUFFIXES | videos.SUFFIXES:
            raise FalcnError(f"{given}: not named as a picture or a video")
        with file.open("wb") as target:
            shutil.copyfileobj(request.stream, target)
        try:
            list_photos(Path(folder))[0].read()
        except PictureError as error:
            raise FalcnError(f"{given}: {error}") from error
        return _told(workspace().editor.add(file, request.args.get("label"), request.args.get("step", type=int)))


@routes.post("/photos/samples")
def add_samples() -> Response:
    """Add the sample photos, and give the step that undoes it."""
    with tempfile.TemporaryDirectory(prefix="falcn-") as folder:
        samples.write_gallery(Path(folder))
        step = Step(0)
        for photo in list_photos(Path(folder)):
            step = workspace().editor.add(photo.path, photo.label, step.id)
    return _told(step)


@routes.post("/photos/move")
def move() -> Response:
    """Move the photos of a `Filing`, and give the step."""
    filing = body(Filing)
    return _told(workspace().editor.move(filing.names, filing.label))


@routes.post("/photos/remove")
def remove() -> Response:
    """Move a `Selection` to the trash, and give the step."""
    return _told(workspace().editor.remove(body(Selection).names))


@routes.post("/photos/restore")
def restore() -> Response:
    """Take a `Selection` out of the trash, and give the step."""
    return _told(workspace().editor.restore(body(Selection).names))


@routes.post("/labels")
def create_label() -> Response:
    """Make a label's folder, and give the label as the gallery spells it."""
    return answer({"label": workspace().editor.create(body(Naming).label)})


@routes.post("/labels/rename")
def rename_label() -> Response:
    """Rename a label, and give the step."""
    naming = body(Naming)
    return _told(workspace().editor.rename(naming.label, naming.to))


@routes.post("/labels/remove")
def remove_label() -> Response:
    """Move a label's photos to the trash, and give the step."""
    return _told(workspace().editor.remove_label(body(Naming).label))


@routes.post("/undo/<int:step>")
def undo(step: int) -> Response:
    """Take a step back, and give a few words on the result."""
    return answer({"words": workspace().editor.undo(step)})


def _told(step: Step) -> Response:
    return answer({"step": step.id if step.moves else None, "words": step.words, "moves": len(step.moves)})
