"""All that one running studio works with."""

from pathlib import Path

from edge_agent.errors import FalcnError
from edge_agent.mqtt.settings import BrokerSettings
from trainer.studio.devices import Devices
from trainer.studio.editing import Editor
from trainer.studio.inbox import Inbox
from trainer.studio.jobs import JobRunner
from trainer.studio.library import Library
from trainer.studio.models import Models
from trainer.studio.searching import Searches


class Workspace:
    """A gallery that is not there yet is made. Jobs of different kinds run side by side."""

    def __init__(self, gallery: Path, broker: BrokerSettings | None = None, key: Path | None = None) -> None:
        if gallery.exists() and not gallery.is_dir():
            raise FalcnError(f"{gallery}: not a folder")
        self.devices = Devices(broker or BrokerSettings(), key)
        gallery.mkdir(parents=True, exist_ok=True)
        self.library = Library(gallery)
        self.library.scan()
        self.runners = {"training": JobRunner(), "fleet": JobRunner(), "inbox": JobRunner()}
        self.editor = Editor(self.library, lambda: self.runners["training"].busy)
        self.models = Models(self.library)
        self.inbox = Inbox(self.library, self.models)
        self.searches = Searches()

    def close(self) -> None:
        """End the jobs, and leave the broker."""
        for runner in self.runners.values():
            runner.close()
        self.devices.leave()
