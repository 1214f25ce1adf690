"""The page's requests, a module for each view. They check what comes in, and call what the commands call."""

from typing import TypeVar

import msgspec
from flask import Response, current_app, request

from trainer.studio.workspace import Workspace

T = TypeVar("T")


def workspace() -> Workspace:
    """The workspace that this request is for."""
    found: Workspace = current_app.extensions["workspace"]
    return found


def body(kind: type[T]) -> T:
    """The request's JSON, decoded as `kind`."""
    return msgspec.json.decode(request.get_data(), type=kind)


def answer(value: object = None) -> Response:
    """A response that holds the value as JSON."""
    return Response(msgspec.json.encode(value), mimetype="application/json")


def jpeg_answer(data: bytes) -> Response:
    """The browser keeps it if its URL names a version."""
    keep = "private, max-age=86400, immutable" if "version" in request.args else "no-store"
    return Response(data, mimetype="image/jpeg", headers={"Cache-Control": keep})
