"""The inbox's groups. Giving one a label is an ordinary move."""

from flask import Blueprint, Response

from trainer.studio.api import answer, workspace

routes = Blueprint("inbox", __name__)


@routes.get("/inbox")
def groups() -> Response:
    grouped, unsorted = workspace().inbox.groups()
    return answer({"groups": grouped, "unsorted": unsorted})


@routes.post("/inbox/sort")
def sort() -> Response:
    return answer(workspace().lanes["inbox"].start("Grouping", workspace().inbox.sort))
