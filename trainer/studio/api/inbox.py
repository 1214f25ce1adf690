"""The inbox's groups. Giving one a label is an ordinary move."""

from flask import Blueprint, Response

from trainer.studio.api import answer, workspace

routes = Blueprint("inbox", __name__)


@routes.get("/inbox")
def groups() -> Response:
    """The inbox's groups, and what is not yet in one."""
    grouped, unsorted = workspace().inbox.groups()
    return answer({"groups": grouped, "unsorted": unsorted})


@routes.post("/inbox/sort")
def sort() -> Response:
    """Start grouping the inbox, and give the job."""
    return answer(workspace().runners["inbox"].start("Grouping", workspace().inbox.sort))
