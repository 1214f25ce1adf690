"""What a model file holds."""

from pathlib import Path

import numpy as np
from msgspec import Struct

from edge_agent.index import IndexTable
from edge_agent.modelfile.archive import open_model
from edge_agent.modelfile.tables import PhotoTable
from trainer.training.report import Report


class ModelInfo(Struct, frozen=True):
    """A summary of a model file. `labels` gives each label's number of photos, and `parts` each part's bytes."""

    id: str
    format: int
    encoders: list[str]
    photos: int
    clusters: int
    labels: dict[str, int]
    parts: dict[str, int]
    report: Report


def read_model_info(path: Path) -> ModelInfo:
    """Verify every part of a model file, and give its summary."""
    with open_model(path) as model:
        manifest, index = model.manifest, model.table("index", IndexTable)
        label_of = model.table("photos", PhotoTable).label_numbers()
        counts = np.bincount(label_of + 1, minlength=len(manifest.labels) + 1)[1:].tolist()
        for name in manifest.parts:
            model.check(name)
        return ModelInfo(
            id=model.id,
            format=manifest.format,
            encoders=[f"{encoder.name}@{encoder.size}" for encoder in manifest.all_encoders],
            photos=len(label_of),
            clusters=index.clusters,
            labels={label.name: count for label, count in zip(manifest.labels, counts, strict=True)},
            parts={name: part.size for name, part in manifest.parts.items()},
            report=model.table("report", Report),
        )
