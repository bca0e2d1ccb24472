"""Who may ask: a token off loopback, and never another site in the user's browser."""

import logging
import os
from base64 import b64decode
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from monitor.config import Project

TOKEN_VARIABLE = "DRIFTGATE_TOKEN"
OPEN_PATHS = ("/metrics", "/healthz", "/readyz")

log = logging.getLogger(__name__)


def token_of(project: Project) -> str | None:
    secret = project.settings.token
    return os.environ.get(TOKEN_VARIABLE) or (secret.reveal(project.folder) if secret else None)


class Guard:
    def __init__(self, app: ASGIApp, host: str, token: str | None) -> None:
        self._app, self._token, self._is_local = app, token, _is_loopback(host)
        if not token and not self._is_local:
            log.warning("Only %s are served, until %s is set.", ", ".join(OPEN_PATHS), TOKEN_VARIABLE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["path"] in OPEN_PATHS else self._refusal(scope.get("method"), Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, method: str | None, headers: Headers) -> Response | None:
        if method not in ("GET", "HEAD") and _is_from_another_site(headers):
            return JSONResponse({"detail": "Another site may not post here."}, 403)
        if self._token or not self._is_local:
            if self._token and compare_digest(_offered_token(headers), self._token.encode()):
                return None
            detail = f"Send the daemon's {TOKEN_VARIABLE} as a Bearer token, or as the password in a browser."
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": 'Basic realm="driftgate"'})
        # A site that points its own name at 127.0.0.1 would otherwise count as this one.
        if not _is_loopback(
            headers.get("host", "").rsplit(":", not headers.get("host", "").endswith("]"))[0].strip("[]")
        ):
            return JSONResponse({"detail": f"Ask for localhost, or set {TOKEN_VARIABLE} to use another name."}, 403)
        return None


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _is_from_another_site(headers: Headers) -> bool:
    """Browsers send one of these headers, and other clients neither."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host")


def _offered_token(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return credentials.strip().encode("latin-1")
    try:
        return b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""
