"""The studio's state, training, and what the model holds."""

from flask import Blueprint, Response, send_file

from edge_agent.encoders import classic
from edge_agent.errors import FalcnError
from trainer.encoding.presets import PRESETS
from trainer.reports.summary import MEANINGS
from trainer.studio import previews
from trainer.studio.api import answer, body, jpeg_answer, workspace
from trainer.studio.library import GoneError
from trainer.studio.models import Choices, Model

routes = Blueprint("training", __name__)


@routes.get("/state")
def state() -> Response:
    """All that changes by itself. The page asks for it about once a second."""
    space = workspace()
    jobs = {name: lane.job for name, lane in space.lanes.items()}  # first, so that a job that is done has its model
    model = space.models.get()
    brief = model and {"id": model.contents.id, "run": space.models.runs().get(model.contents.id)}
    return answer({"jobs": jobs, "model": brief, "fleet": space.devices.state()})


@routes.post("/jobs/<lane>/cancel")
def cancel(lane: str) -> Response:
    if lane not in workspace().lanes:
        raise GoneError(f"there are no jobs of the kind '{lane}'")
    workspace().lanes[lane].cancel()
    return answer()


@routes.post("/train")
def train() -> Response:
    choices, models = body(Choices), workspace().models
    if choices.preset not in (*PRESETS, classic.NAME):
        raise FalcnError(f"no preset is named '{choices.preset}'")
    choices.settings()  # refuses a wrong rate now
    return answer(workspace().lanes["training"].start("Training", lambda progress: models.train(choices, progress)))


@routes.get("/reports")
def reports() -> Response:
    models = workspace().models
    runs = models.runs()

    def described(model: Model) -> object:
        contents = model.contents
        size, run = sum(contents.parts.values()), runs.get(contents.id)
        return {"id": contents.id, "clusters": contents.clusters, "bytes": size, "report": contents.report, "run": run}

    latest, previous = (model and described(model) for model in (models.get(), models.get("previous")))
    return answer({"latest": latest, "previous": previous, "meanings": MEANINGS})


@routes.get("/model")
def download() -> Response:
    name = workspace().library.root.name or "model"
    return send_file(workspace().models.latest().path, as_attachment=True, download_name=f"{name}.falcn")


@routes.get("/map")
def layout() -> Response:
    return answer(workspace().models.latest().layout)


@routes.get("/map/<int:cluster>")
def island_sheet(cluster: int) -> Response:
    model = workspace().models.latest()
    if not (island := next((island for island in model.layout if island.cluster == cluster), None)):
        raise GoneError(f"the model has no cluster {cluster}")
    return jpeg_answer(previews.sheet([model.thumbnails[name] for name, *_ in island.photos]))
