"""The web application, and the server that runs it on loopback."""

import logging
import mimetypes
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import closing

import msgspec
from flask import Flask, Response, request
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from edge_agent.errors import FalcnError
from edge_agent.pictures.files import MAX_FILE_BYTES
from trainer.studio.api import answer, clusters, fleet, gallery, inbox, search, state, training
from trainer.studio.auth import require_token
from trainer.studio.jobs import words_of
from trainer.studio.library import GoneError
from trainer.studio.workspace import Workspace

_THREADS = 8


def create_app(workspace: Workspace, token: str, ticket: str) -> Flask:
    """The studio as a WSGI application. Requests need the `token`, which the `ticket` fetches once."""
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say otherwise, and modules insist
    app = Flask(__name__, static_folder="page")
    app.config["MAX_CONTENT_LENGTH"] = MAX_FILE_BYTES
    app.extensions["workspace"] = workspace
    require_token(app, token, ticket)
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    for part in (state, gallery, training, search, clusters, fleet, inbox):
        app.register_blueprint(part.routes, url_prefix="/api")
    for kind in (FalcnError, OSError, msgspec.DecodeError, UnicodeError, HTTPException):
        app.register_error_handler(kind, _refuse)
    return app


def serve(workspace: Workspace, port: int, announce: Callable[[str, str], None]) -> None:
    """Until Ctrl-C. `announce` gets the link, and one that works only once. Port 0 is any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise FalcnError(f"cannot listen on port {port}, which may be in use: choose another with --port") from error
    token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a screen of thumbnails always queues
    with listener, closing(workspace):
        server = create_server(
            create_app(workspace, token, ticket),
            sockets=[listener],
            threads=_THREADS,
            max_request_body_size=MAX_FILE_BYTES + 1,
        )
        threading.Thread(target=workspace.devices.resume, name="resume", daemon=True).start()
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        announce(f"{origin}/?token={token}", f"{origin}/?ticket={ticket}")
        server.run()


def _refuse(error: Exception) -> tuple[Response, int]:
    if isinstance(error, HTTPException):
        status, words = error.code or 500, str(error.description)
    else:
        status = 409 if isinstance(error, OSError) else 404 if isinstance(error, GoneError) else 400
        words = words_of(error)
    if request.path.startswith("/api/"):
        return answer({"error": words}), status
    return Response(f"falcn studio: {words}.", mimetype="text/plain"), status
