"""One request for a page: its model, its visitor, its form, and how its answer is rendered."""

import gc
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from typing import Annotated, Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import AfterValidator, Field
from starlette.datastructures import FormData

from filters.errors import InputError
from monitor.durations import DAY
from monitor.report import Overview
from monitor.service import Service
from monitor.store.database import UNAVAILABLE
from monitor.store.scope import storable
from monitor.truth.labelling.answers import person
from monitor.truth.labelling.bench import Bench
from monitor.web.bodies import read_body
from monitor.web.pages import wording

NAME_COOKIE, NAME_KEPT_SECONDS = "driftgate_name", 365 * DAY
MOST_FORM_FIELDS = 5_000
MOST_UNCOLLECTED_OBJECTS = 10_000

Key = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Words = Annotated[str, Field(max_length=1_000), AfterValidator(storable)]
PageNumber = Annotated[int, Field(ge=1, le=100_000)]

templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, auto_reload=False
)
templates.filters |= {function.__name__: function for function in wording.FILTERS}
templates.globals |= {"KINDS": wording.KINDS, "HEALTH": wording.HEALTH, "RELEASE": version("driftgate"), "zip": zip}


class _Visit:
    def __init__(self, request: Request, model: str | None = None) -> None:
        self.request, self.service = request, service_of(request)
        if model is None and len(self.service.models) > 1:
            raise HTTPException(303, headers={"Location": "/"})
        if model is not None and model not in self.service.models:
            raise HTTPException(404, "There is no model of that name.")
        self.watched = self.service.watched(model)
        self.model = self.watched.model
        self.bench = Bench(self.model, self.service.store, self.watched.take_labels)
        self.name = ""
        with suppress(InputError):
            self.name = person(unquote(request.cookies.get(NAME_COOKIE, "")))

    @cached_property
    def overview(self) -> Overview:
        return Overview.read(self.service.store, self.model.name)

    def sign(self, form: FormData) -> str:
        """The name in the form, or else the remembered one. It says who labelled, and proves nothing."""
        self.name = person(text_of(form, "name") or self.name)
        return self.name

    def url(self, path: str, **parameters: object) -> str:
        return url_for(self.model.name, path, **parameters)

    def page(self, template: str, **context: Any) -> Response:
        return self._remembering(render(template, visit=self, url=self.url, models=self.service.models, **context))

    def redirect(self, path: str, **parameters: object) -> Response:
        return self._remembering(RedirectResponse(self.url(path, **parameters), 303))

    def _remembering(self, response: Response) -> Response:
        if self.name and self.request.method == "POST":
            response.set_cookie(NAME_COOKIE, quote(self.name, safe=""), NAME_KEPT_SECONDS, httponly=True)
        return response


async def _read_form(request: Request) -> FormData:
    body = (await read_body(request)).decode(errors="replace")
    try:
        return FormData([*parse_qsl(body, keep_blank_values=True, max_num_fields=MOST_FORM_FIELDS)])
    except ValueError:
        raise InputError(f"A form may have {MOST_FORM_FIELDS:,} fields.") from None


Visit = Annotated[_Visit, Depends()]
Form = Annotated[FormData, Depends(_read_form)]


def text_of(form: FormData, name: str) -> str:
    return str(form.get(name, "")).replace("\r\n", "\n")  # browsers send every line break so


def keys_of(form: FormData, name: str, needed: str) -> list[int]:
    """At least one. `needed` tells the visitor what is missing."""
    try:
        keys = [int(str(value)) for value in form.getlist(name)]
    except ValueError:
        keys = []
    if not keys or not all(-(2**63) <= key < 2**63 for key in keys):
        raise InputError(needed)
    return keys


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def url_for(model: str, path: str, **parameters: object) -> str:
    given = {name: value for name, value in parameters.items() if value not in (None, "")}
    return f"{path}?{urlencode({'model': model, **given})}"


def render(template: str, status: int = 200, **context: Any) -> Response:
    return HTMLResponse(templates.get_template(template).render({"visit": None} | context), status)


class _PageRoute(APIRoute):
    """Tells people what went wrong in a page, where the API would answer with JSON."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_kindly(request: Request) -> Response:
            _collect_earlier_pages()
            try:
                return await handle(request)
            except InputError as error:
                status, message = 400, str(error)
            except RequestValidationError as error:
                status, message = 400, " ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())
            except UNAVAILABLE:
                status, message = 503, "The store is unavailable. Nothing was changed; try again in a moment."
            except HTTPException as error:
                if error.status_code < 400:
                    return Response(None, error.status_code, error.headers)
                status, message = error.status_code, error.detail
            return render("error.html", status, code=status, message=message)

        return handle_kindly


def _collect_earlier_pages() -> None:
    """Jinja leaves a page's data in a cycle. At the threshold that suits batches, one page would pay for all."""
    counts, thresholds = gc.get_count(), gc.get_threshold()
    if counts[0] > MOST_UNCOLLECTED_OBJECTS:
        gc.collect(max((older for older in (1, 2) if counts[older] > thresholds[older]), default=0))


def page_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute, include_in_schema=False)
