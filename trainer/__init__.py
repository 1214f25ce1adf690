"""Learning, evaluation and the `falcn` command: all that runs on the workstation."""

from edge_agent.version import __version__

__all__ = ["__version__"]
