"""Looking after devices from the workstation. Each function returns what came of it on each device.

>>> with Fleet.connect(BrokerSettings("mqtt://hub")) as fleet:
...     outcomes = push(fleet, Path("shop.falcn"), ["till", "door"], read_key(Path("fleet-key")))
"""

from trainer.fleet.collecting import collect
from trainer.fleet.errands import Outcome, roll_back, rotate
from trainer.fleet.keys import Key, generate_key, read_key
from trainer.fleet.pushing import push
from trainer.fleet.roster import Device, Fleet

__all__ = ["Device", "Fleet", "Key", "Outcome", "collect", "generate_key", "push", "read_key", "roll_back", "rotate"]
