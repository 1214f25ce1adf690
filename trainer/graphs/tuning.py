"""The former name of `speeding`."""

from trainer.graphs.speeding import speed_up as tune

__all__ = ["tune"]
