"""The broker, and errands to devices."""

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


class Errand(Struct):
    devices: Annotated[list[str], Meta(min_length=1, max_length=1000)]
    first: int = 0
    fresh: bool = False


@routes.post("/broker")
def join() -> Response:
    login, devices = body(Login), workspace().devices
    if workspace().lanes["fleet"].busy:
        raise FalcnError("an errand to the devices is still under way: wait for it, or cancel it")
    if login.trial:
        devices.start_trial()
    elif login.url.strip():
        devices.join(login.url, login.username, login.password)
    else:
        devices.leave()
    return answer()


@routes.post("/fleet/push")
def push() -> Response:
    errand, model, (line, key) = body(Errand), workspace().models.latest().path, workspace().devices.line()
    return _start("Pushing", partial(fleet.push, line, model, errand.devices, key, first=errand.first))


@routes.post("/fleet/rollback")
def roll_back() -> Response:
    errand, (line, key) = body(Errand), workspace().devices.line()
    return _start("Rolling back", partial(fleet.roll_back, line, errand.devices, key))


@routes.post("/fleet/collect")
def collect() -> Response:
    errand, library, (line, key) = body(Errand), workspace().library, workspace().devices.line()
    library.own(library.root / INBOX)
    work = partial(fleet.collect, line, library.root, errand.devices, key, fresh=errand.fresh)
    return _start("Fetching pictures", work)


def _start(title: str, errand: Callable[..., object]) -> Response:
    return answer(workspace().lanes["fleet"].start(title, lambda progress: errand(progress=progress)))
