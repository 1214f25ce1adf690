"""The agent's log, on standard error."""

import logging
import os

from edge_agent.console import printable


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802 - the library's name
        return printable(super().formatMessage(record))


def log_to_console() -> None:
    handler = logging.StreamHandler()
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "  # the journal adds its own
    handler.setFormatter(_Formatter(f"{stamp}%(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger = logging.getLogger("edge_agent")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
