"""An evaluation as one HTML page that needs nothing else."""

from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

import jinja2

from trainer.reports.evaluation import Evaluation
from trainer.reports.summary import MEANINGS, count, evaluation_notes, percent
from trainer.reports.thumbnails import Thumbnails


def template(name: str) -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("trainer.reports", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= {"percent": percent, "counted": count, "inline": _data_url}
    return templates.get_template(name)


def render_page(evaluation: Evaluation, pictures: Mapping[str, bytes], model: Path) -> str:
    """`pictures` holds a JPEG for each mistake."""
    return template("evaluation.html").render(
        evaluation=evaluation,
        name=model.name,
        meanings=MEANINGS,
        notes=list(evaluation_notes(evaluation)),
        pictures=pictures,
        gallery=Thumbnails(model),
    )


def _data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
