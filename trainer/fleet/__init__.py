"""Looking after devices from the workstation. Each function returns what came of it on each device.

>>> with Fleet.connect("mqtt://hub") as fleet:
...     outcomes = push(fleet, "shop.falcn", ["till", "door"], read_key("fleet-key"))
"""

from trainer.fleet.collecting import collect
from trainer.fleet.configuring import configure
from trainer.fleet.connection import Device, Fleet
from trainer.fleet.keys import Key, generate_key, read_key
from trainer.fleet.listing import history
from trainer.fleet.operations import Outcome, roll_back, rotate
from trainer.fleet.pinning import pin
from trainer.fleet.pushing import push

__all__ = [
    "Device",
    "Fleet",
    "Key",
    "Outcome",
    "collect",
    "configure",
    "generate_key",
    "history",
    "pin",
    "push",
    "read_key",
    "roll_back",
    "rotate",
]
