"""What every view watches: the jobs, the model and the fleet."""

from flask import Blueprint, Response

from edge_agent.errors import ModelError
from trainer.studio.api import answer, workspace
from trainer.studio.jobs import words_of
from trainer.studio.library import GoneError

routes = Blueprint("state", __name__)


@routes.get("/state")
def state() -> Response:
    """All that changes by itself. The page asks for it about once a second."""
    space = workspace()
    jobs = {name: lane.job for name, lane in space.lanes.items()}  # first, so that a job that is done has its model
    brief, unusable = None, None
    if isinstance(found := space.models.look(), ModelError):
        unusable = words_of(found)
    elif found:
        brief = {"id": found.contents.id, "run": space.models.runs().get(found.contents.id)}
    return answer({"jobs": jobs, "model": brief, "unusable": unusable, "fleet": space.devices.state()})


@routes.post("/jobs/<lane>/cancel")
def cancel(lane: str) -> Response:
    if lane not in workspace().lanes:
        raise GoneError(f"there are no jobs of the kind '{lane}'")
    workspace().lanes[lane].cancel()
    return answer()
