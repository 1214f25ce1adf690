"""From a gallery to a model file.

>>> report = train("gallery", "shop.falcn", Settings(preset="fast"))
"""

from typing import TYPE_CHECKING

from edge_agent.lazy import lazy_exports

if TYPE_CHECKING:
    from trainer.training.pipeline import train
    from trainer.training.report import Report
    from trainer.training.settings import Settings
else:  # commands that only read a report are spared the import of scikit-learn
    __getattr__ = lazy_exports(__name__, Report="report", Settings="settings", train="pipeline")

__all__ = ["Report", "Settings", "train"]
