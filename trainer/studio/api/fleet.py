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
    url: str = ""
    username: str = ""
    password: str = ""
    trial: bool = False


class FleetRequest(Struct):
    devices: Annotated[list[str], Meta(min_length=1, max_length=1000)]
    first: int = 0
    fresh: bool = False


@routes.post("/broker")
def join() -> Response:
    login, devices = body(Login), workspace().devices
    if workspace().lanes["fleet"].busy:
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
    operation, model, (line, key) = body(FleetRequest), workspace().models.latest().path, workspace().devices.line()
    return _start("Pushing", partial(fleet.push, line, model, operation.devices, key, first=operation.first))


@routes.post("/fleet/rollback")
def roll_back() -> Response:
    operation, (line, key) = body(FleetRequest), workspace().devices.line()
    return _start("Rolling back", partial(fleet.roll_back, line, operation.devices, key))


@routes.post("/fleet/collect")
def collect() -> Response:
    operation, library, (line, key) = body(FleetRequest), workspace().library, workspace().devices.line()
    library.own(library.root / INBOX)
    work = partial(fleet.collect, line, library.root, operation.devices, key, fresh=operation.fresh)
    return _start("Fetching pictures", work)


def _start(title: str, operation: Callable[..., object]) -> Response:
    return answer(workspace().lanes["fleet"].start(title, lambda progress: operation(progress=progress)))
