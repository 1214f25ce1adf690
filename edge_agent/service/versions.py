"""The releases of falcn and its libraries that a device reports."""

import platform
import sys

from edge_agent.runtime.selection import RUNTIMES
from edge_agent.version import __version__

_LIBRARIES = [("opencv", "cv2"), *((runtime.name, runtime.package) for runtime in RUNTIMES), ("faiss", "faiss")]


def versions() -> dict[str, str]:
    """Those of falcn, Python and the libraries that the loaded model runs on."""
    loaded = {name: getattr(sys.modules.get(module), "__version__", None) for name, module in _LIBRARIES}
    libraries = {name: str(release) for name, release in loaded.items() if release}
    return {"falcn": __version__, "python": platform.python_version(), **libraries}
