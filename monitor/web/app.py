"""The web application: its routes, its guard, and how errors become answers."""

from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from filters.errors import InputError
from monitor.formats.decoded import NotNowError
from monitor.formats.pieces import TooLargeError
from monitor.service import Service
from monitor.store.database import UNAVAILABLE
from monitor.web import api, health
from monitor.web.guard import Guard, token_of
from monitor.web.pages.site import add_pages


def make_app(service: Service, host: str) -> Guard:
    """`host` is the address that the server listens on."""
    # FastAPI's documentation pages load their scripts from other sites.
    app = FastAPI(title="driftgate", version=version("driftgate"), docs_url=None, redoc_url=None)
    app.state.service = service
    app.include_router(health.routes(service))
    app.include_router(api.routes(service))
    add_pages(app)
    app.add_exception_handler(InputError, _bad_request)
    for error in (*UNAVAILABLE, NotNowError):
        app.add_exception_handler(error, _unavailable)
    return Guard(app, host, token_of(service.project))


def _bad_request(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 413 if isinstance(error, TooLargeError) else 400)


def _unavailable(_: Request, __: Exception) -> JSONResponse:
    return JSONResponse(
        {"detail": "The store or the schema registry is unavailable. Try again."}, 503, {"Retry-After": "5"}
    )
