"""All that runs on a device.

>>> recognizer = Recognizer.load("shop.falcn")
>>> recognizer.recognize(cv2.imread("shelf.jpg")).label
'oat milk'
"""

from typing import TYPE_CHECKING

from edge_agent.errors import FalcnError, ModelError, PictureError
from edge_agent.lazy import lazy_exports
from edge_agent.version import __version__

if TYPE_CHECKING:
    from edge_agent.recognition.recognizer import Recognizer
    from edge_agent.results import Candidate, Change, Neighbor, Result, Thing
    from edge_agent.video.pipeline import Pipeline
else:  # libraries load on first use, so that a command starts at once
    _RESULTS = dict.fromkeys(["Candidate", "Change", "Neighbor", "Result", "Thing"], "results")
    __getattr__ = lazy_exports(__name__, Recognizer="recognition.recognizer", Pipeline="video.pipeline", **_RESULTS)

__all__ = [
    "Candidate",
    "Change",
    "FalcnError",
    "ModelError",
    "Neighbor",
    "PictureError",
    "Pipeline",
    "Recognizer",
    "Result",
    "Thing",
    "__version__",
]
