"""The broker, and commands to devices."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from flask import Blueprint, Response
from msgspec import Meta, Struct

from edge_agent.errors import FalcnError
from trainer import fleet
from trainer.studio.api import answer, body, workspace
from trainer.studio.library import INBOX

routes = Blueprint("fleet", __name__)


class Login(Struct):
    """The broker to join. `trial` starts one inside the studio, and no `url` leaves the present one."""

    url: str = ""
    username: str = ""
    password: str = ""
    trial: bool = False


class FleetRequest(Struct):
    """The devices for a command. `first` is as for `push`, and `fresh` as for `collect`."""

    devices: Annotated[list[str], Meta(min_length=1, max_length=1000)]
    first: int = 0
    fresh: bool = False


@routes.post("/broker")
def join() -> Response:
    """Join or leave a broker, as a `Login` says."""
    login, devices = body(Login), workspace().devices
    if workspace().runners["fleet"].busy:
        raise FalcnError("a command to the devices is still under way: wait for it, or cancel it")
    if login.trial:
        devices.start_trial()
    elif login.url.strip():
        devices.join(login.url, login.username, login.password)
    else:
        devices.leave()
    return answer()


@routes.post("/fleet/push")
def push() -> Response:
    """Start pushing the latest model, and give the job."""
    operation, model, (line, key) = body(FleetRequest), workspace().models.latest().path, workspace().devices.line()
    return _start("Pushing", partial(fleet.push, line, model, operation.devices, key, first=operation.first))


@routes.post("/fleet/rollback")
def roll_back() -> Response:
    """Start rolling the devices back, and give the job."""
    operation, (line, key) = body(FleetRequest), workspace().devices.line()
    return _start("Rolling back", partial(fleet.roll_back, line, operation.devices, key))


@routes.post("/fleet/collect")
def collect() -> Response:
    """Start fetching the devices' pictures into the inbox, and give the job."""
    operation, library, (line, key) = body(FleetRequest), workspace().library, workspace().devices.line()
    library.own(library.root / INBOX)
    work = partial(fleet.collect, line, library.root, operation.devices, key, fresh=operation.fresh)
    return _start("Fetching pictures", work)


def _start(title: str, operation: Callable[..., object]) -> Response:
    return answer(workspace().runners["fleet"].start(title, lambda progress: operation(progress=progress)))
