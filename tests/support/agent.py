"""The real `falcn-agent run`, in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import msgspec

FALCN_AGENT = Path(sys.executable).with_name("falcn-agent")


class AgentProcess:
    """Runs as the device `shop` for the length of a `with` block. `settings` are further keys of its configuration."""

    def __init__(self, folder, model, broker_url, cameras, environment=None, **settings):
        self.config, self._log = folder / "agent.toml", folder / "agent.log"
        self._environment = os.environ | (environment or {})
        table = {"model": str(Path(model).absolute()), "device": "shop", "state": "state", "camera": cameras}
        self.config.write_bytes(msgspec.toml.encode(table | {"broker": {"url": broker_url, "keepalive": 1}} | settings))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *failure):
        self.kill()
        if failure[0]:
            print(self.log)

    @property
    def log(self):
        return self._log.read_text()

    def start(self, wrapper=()):
        with self._log.open("ab") as log:
            command = [*wrapper, FALCN_AGENT, "run", "--config", self.config]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self._environment)

    def stop(self):
        """Its exit status after SIGTERM."""
        self.process.terminate()
        return self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()
