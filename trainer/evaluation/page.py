"""An evaluation as one HTML page that needs nothing else."""

import re
from collections.abc import Mapping
from pathlib import Path

from edge_agent.errors import FalcnError
from edge_agent.pictures.saving import read_header
from edge_agent.storage import replacing
from trainer.evaluation.results import Evaluation
from trainer.evaluation.summary import evaluation_notes
from trainer.templates import template
from trainer.training.summary import MEANINGS
from trainer.training.thumbnails import Thumbnails

_OWN_HEADER = re.compile(
    rb'\s*<!doctype html>\s+<html lang="en">\s+(<meta [^>]+>\s+)+<title>[^<]+: evaluation</title>\s+<style>'
)
"""How every release's page starts."""


def check_page(path: Path) -> None:
    """Refuse, before the work, a place where the page cannot go or that holds anything but an earlier one."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise FalcnError(f"{path}: the page's name must end in .html")
    if not path.parent.is_dir():
        raise FalcnError(f"{path.parent}: no such folder for the page")
    if path.is_dir() or ((header := read_header(path)) and not _OWN_HEADER.match(header)):
        raise FalcnError(f"{path} exists and is not from falcn evaluate, so it is left as it is: choose another name")


def write_page(path: Path, evaluation: Evaluation, pictures: Mapping[str, bytes], model: Path) -> None:
    """Write the evaluation of `model` to `path`. `pictures` holds a JPEG for each mistake, by its `image`."""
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
