"""Training, and the models that come of it."""

from flask import Blueprint, Response, send_file

from edge_agent.encoders import classic
from edge_agent.errors import FalcnError
from trainer.presets import PRESETS
from trainer.studio.api import answer, body, workspace
from trainer.studio.models import Choices, Model
from trainer.training.summary import MEANINGS

routes = Blueprint("training", __name__)


@routes.post("/train")
def train() -> Response:
    """Start training with the body's `Choices`, and give the job."""
    choices, models = body(Choices), workspace().models
    if choices.preset not in (*PRESETS, classic.NAME):
        raise FalcnError(f"no preset is named '{choices.preset}'")
    choices.settings()  # refuses a wrong rate now
    return answer(workspace().runners["training"].start("Training", lambda progress: models.train(choices, progress)))


@routes.get("/reports")
def reports() -> Response:
    """The latest and the previous model, each with its report."""
    models = workspace().models
    runs = models.runs()

    def described(model: Model) -> object:
        contents = model.contents
        return {
            "id": contents.id,
            "encoders": contents.encoders,
            "labels": list(contents.labels),
            "unfiled": model.unfiled_labels,
            "bytes": sum(contents.parts.values()),
            "report": contents.report,
            "run": runs.get(contents.id),
        }

    latest, previous = (model and described(model) for model in (models.get(), models.get("previous")))
    return answer({"latest": latest, "previous": previous, "meanings": MEANINGS})


@routes.get("/model")
def download() -> Response:
    """The latest model's file."""
    name = workspace().library.root.name or "model"
    return send_file(workspace().models.latest().path, as_attachment=True, download_name=f"{name}.falcn")
