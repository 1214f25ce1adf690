"""All that runs on a device.

>>> recognizer = Recognizer.load("shop.falcn")
>>> recognizer.recognize(cv2.imread("shelf.jpg")).label
'oat milk'
"""

from typing import TYPE_CHECKING

from edge_agent.errors import FalcnError, ModelError, PictureError
from edge_agent.results import Candidate, Neighbor, Result, Thing

if TYPE_CHECKING:
    from edge_agent.recognizer import Recognizer

__all__ = ["Candidate", "FalcnError", "ModelError", "Neighbor", "PictureError", "Recognizer", "Result", "Thing"]


def __getattr__(name: str) -> object:
    # The runtimes load on first use, so that `--help` answers at once.
    if name == "Recognizer":
        from edge_agent.recognizer import Recognizer

        return Recognizer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
