"""Who may ask: a token off loopback, and never another site in the user's browser."""

import logging
import os
from base64 import b64decode
from hmac import compare_digest
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from filters.errors import InputError
from monitor.config import Project

TOKEN_VARIABLE = "DRIFTGATE_TOKEN"
OPEN_PATHS = ("/metrics", "/healthz", "/readyz")
BROWSER_RULES = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with none at all, a browser's own posts would say `Origin: null`
}

log = logging.getLogger(__name__)


def token_of(project: Project) -> str | None:
    """Without the line break that a secret made with `echo` ends in, and that no header can hold."""
    secret = project.settings.token
    token = os.environ.get(TOKEN_VARIABLE) or (secret.reveal(project.folder) if secret else None)
    if token is not None and not token.strip():
        raise InputError(f"The token is empty. Give one in {TOKEN_VARIABLE} or under `token`, or leave both out.")
    return token and token.strip()


class Guard:
    def __init__(self, app: ASGIApp, host: str, token: str | None) -> None:
        self._app, self._token, self._is_local = app, token, _is_loopback(host)
        if not token and not self._is_local:
            log.warning("Only %s are served, until %s is set.", ", ".join(OPEN_PATHS), TOKEN_VARIABLE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_rules(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(BROWSER_RULES)
                # Records stay out of caches. The stylesheet and the script may be kept, and are checked for changes.
                headers["Cache-Control"] = "no-cache" if "etag" in headers else "no-store"
            await send(message)

        refusal = None if scope["path"] in OPEN_PATHS else self._refusal(scope.get("method"), Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send_with_rules)

    def _refusal(self, method: str | None, headers: Headers) -> Response | None:
        follows_a_link = method in ("GET", "HEAD") and headers.get("sec-fetch-dest", "document") == "document"
        if _is_from_another_site(headers) and not follows_a_link:
            return JSONResponse({"detail": "Another site may link here, but neither read nor post."}, 403)
        if self._token or not self._is_local:
            if self._token and compare_digest(_offered_token(headers), self._token.encode()):
                return None
            detail = f"Send the daemon's {TOKEN_VARIABLE} as a Bearer token, or as the password in a browser."
            return JSONResponse(
                {"detail": detail}, 401, {"WWW-Authenticate": 'Basic realm="driftgate", charset="UTF-8"'}
            )
        # A site that points its own name at 127.0.0.1 would otherwise count as this one.
        if not _is_loopback(_without_port(headers.get("host", ""))):
            return JSONResponse({"detail": f"Ask for localhost, or set {TOKEN_VARIABLE} to use another name."}, 403)
        return None


def _without_port(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _is_from_another_site(headers: Headers) -> bool:
    """Browsers send one of these headers with every post, and other clients neither."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _offered_token(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return credentials.strip().encode("latin-1")
    try:
        return b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""
