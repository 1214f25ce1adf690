"""Asking the model about a picture, and judging what it finds."""

import base64

from flask import Blueprint, Response, request
from msgspec import Struct
from msgspec.structs import replace

from edge_agent.pictures import Image
from edge_agent.pictures.files import decode_picture
from trainer.feedback import Search
from trainer.gallery.videos import split_frame_name
from trainer.studio import previews
from trainer.studio.api import answer, body, workspace
from trainer.studio.library import GoneError
from trainer.studio.searching import Corruption

routes = Blueprint("search", __name__)

_SHOWN, _PREVIEW_SIDE = 12, 800


class Question(Struct):
    """A kept picture's key, the camera faults to add to it, and the photos that the user has marked."""

    picture: str
    spoiling: Corruption = Corruption()
    relevant: list[str] = []
    irrelevant: list[str] = []

    def pixels(self) -> Image:
        """The picture with its faults."""
        return self.spoiling.of(workspace().searches[self.picture])

    def judged(self) -> Search:
        """The search for that picture, with the marks applied."""
        search = workspace().models.latest().feedback.search(self.pixels())
        search.judge(self.relevant, self.irrelevant)
        return search


@routes.put("/search")
def choose() -> Response:
    """The picture is the body, or else the gallery's photo of this `name`."""
    space = workspace()
    if name := request.args.get("name"):
        picture = space.library.shown(*space.library.items([name])).read()
    else:
        picture = decode_picture(request.get_data())
    return answer({"picture": space.searches.keep(picture)})


@routes.post("/search")
def ask() -> Response:
    """The model's result for a `Question`, and a preview of the picture."""
    picture = body(Question).pixels()
    result = workspace().models.latest().feedback.recognizer.recognize(picture, _SHOWN)
    preview = base64.b64encode(previews.jpeg(picture, _PREVIEW_SIDE)).decode()
    return answer({"result": result, "preview": f"data:image/jpeg;base64,{preview}"})


@routes.post("/search/rank")
def rank() -> Response:
    """The photos for a `Question`, ranked by its marks."""
    return answer(body(Question).judged().ranking(_SHOWN))


@routes.post("/search/save")
def save() -> Response:
    """The model names photos as they were at training, so a mark on one that has moved since cannot be kept."""
    question, present = body(Question), {item.name for item in workspace().library.scan()}
    moved = {name for name in question.relevant + question.irrelevant if split_frame_name(name)[0] not in present}
    relevant, irrelevant = ([n for n in names if n not in moved] for names in (question.relevant, question.irrelevant))
    if moved and not relevant + irrelevant:
        raise GoneError("the marked photos have moved since training: train again, and mark them then")
    replace(question, relevant=relevant, irrelevant=irrelevant).judged().save()
    return answer({"moved": len(moved)})
