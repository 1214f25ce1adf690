"""An evaluation as one HTML page that needs nothing else."""

from collections.abc import Mapping
from pathlib import Path

from edge_agent.errors import FalcnError
from edge_agent.storage import replacing
from trainer.evaluation.results import Evaluation
from trainer.evaluation.summary import evaluation_notes
from trainer.templates import template
from trainer.training.summary import MEANINGS
from trainer.training.thumbnails import Thumbnails


def check_page(path: Path) -> None:
    """Refuse, before the work, a place where the page cannot go."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise FalcnError(f"{path}: the page's name must end in .html")
    if not path.parent.is_dir():
        raise FalcnError(f"{path.parent}: no such folder for the page")


def write_page(path: Path, evaluation: Evaluation, pictures: Mapping[str, bytes], model: Path) -> None:
    """`pictures` holds a JPEG for each mistake, by its `image`."""
    page = template("evaluation/evaluation.html").render(
        evaluation=evaluation,
        name=model.name,
        meanings=MEANINGS,
        notes=list(evaluation_notes(evaluation)),
        pictures=pictures,
        gallery=Thumbnails(model),
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", "replace")
