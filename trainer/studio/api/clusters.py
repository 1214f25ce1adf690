"""The map of the model's clusters."""

from flask import Blueprint, Response

from trainer.studio import previews
from trainer.studio.api import answer, jpeg_answer, workspace
from trainer.studio.library import GoneError

routes = Blueprint("clusters", __name__)


@routes.get("/map")
def layout() -> Response:
    """Each cluster's place on the map, with its photos."""
    return answer(workspace().models.latest().layout)


@routes.get("/map/<int:cluster>")
def island_sheet(cluster: int) -> Response:
    """A cluster's thumbnails as one JPEG."""
    model = workspace().models.latest()
    if not (island := next((island for island in model.layout if island.cluster == cluster), None)):
        raise GoneError(f"the model has no cluster {cluster}")
    return jpeg_answer(previews.sheet([model.thumbnails[name] for name, *_ in island.photos]))
