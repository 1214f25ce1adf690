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
    # First, so that a job that is done has its model.
    jobs = {kind: runner.job for kind, runner in space.runners.items()}
    brief, unusable = None, None
    if isinstance(found := space.models.look(), ModelError):
        unusable = words_of(found)
    elif found:
        brief = {"id": found.contents.id, "run": space.models.runs().get(found.contents.id)}
    return answer({"jobs": jobs, "model": brief, "unusable": unusable, "fleet": space.devices.state()})


@routes.post("/jobs/<kind>/cancel")
def cancel(kind: str) -> Response:
    """Cancel the running job of this kind, if there is one."""
    if kind not in workspace().runners:
        raise GoneError(f"there are no jobs of the kind '{kind}'")
    workspace().runners[kind].cancel()
    return answer()
