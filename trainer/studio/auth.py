"""Who may talk to the studio: this machine's browser, on the studio's own page, with the token of the printed link."""

import secrets

from flask import Flask, Response, abort, redirect, request
from werkzeug import Response as BaseResponse

_HOSTS = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def require_token(app: Flask, token: str, ticket: str) -> None:
    """The token travels in each URL. A cookie would also go to every other server on this machine.

    The `ticket` leads to the token once. It is for starting a browser, whose command line other users can read.
    """
    tickets = {ticket}

    @app.before_request
    def admit() -> BaseResponse | None:
        if request.headers.get("Host", "").partition(":")[0] not in _HOSTS:
            abort(403, "the studio answers only as 127.0.0.1 or localhost")
        if request.headers.get("Origin", own := f"http://{request.host}") != own:
            abort(403, "the studio answers only its own page")
        if (offered := request.args.get("ticket")) in tickets:
            tickets.remove(offered)
            return redirect(f"/?token={token}")
        # A module's imports cannot carry the token, and the page's code is no secret.
        if request.endpoint != "static" and not secrets.compare_digest(
            request.args.get("token", "").encode(), token.encode()
        ):
            abort(403, "open the link that `falcn studio` has printed, which is new at each start")
        return None

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response
