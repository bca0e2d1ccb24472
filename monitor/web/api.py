"""The routes that take records and labels, and that ask the filter."""

from collections.abc import Callable

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from monitor.formats.decoded import Messages
from monitor.formats.pieces import in_one_piece
from monitor.report import Overview
from monitor.service import Service, Watched
from monitor.spelling import status_events, verdict_events
from monitor.web.bodies import as_messages, read_body
from monitor.web.gathering import Gathering

MOST_BACKLOG_FOR_POSTS = 2_000_000  # far more than for Kafka, since a client cannot wait as a topic can


def routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["records"])
    gatherings = {name: Gathering(watched.take_posted) for name, watched in service.models.items()}

    async def answer(request: Request, model: str | None, work: Callable[[Watched, Messages], object]) -> Response:
        watched, body = service.watched(model), await read_body(request)
        return await run_in_threadpool(lambda: _json(work(watched, as_messages(body, request))))

    @router.post("/records")
    async def post_records(request: Request, model: str | None = None) -> Response:
        """JSON lines, one object or an array. A 2xx answer means that all are stored, the unfit ones in their log."""
        _require_room(service, watched := service.watched(model))
        fit = await gatherings[watched.model.name].take(as_messages(await read_body(request), request))
        return _json({"records": len(fit), "fit": int(fit.sum()), "unfit": int((~fit).sum())})

    @router.post("/labels")
    async def post_labels(request: Request, model: str | None = None) -> Response:
        """Objects with `id`, `label` and perhaps `labeller`. All are stored, or none."""
        _require_room(service, service.watched(model))
        return await answer(request, model, _take_labels)

    @router.post("/check")
    async def check(request: Request, model: str | None = None) -> Response:
        """The filter's verdicts, as an array with one for each record. Nothing is stored."""
        return await answer(request, model, _check)

    @router.get("/status")
    def status(model: str | None = None) -> Response:
        """What `driftgate status --json` ends with."""
        watched = service.watched(model).model
        return _json(status_events(Overview.read(service.store, watched.name), watched.settings.task))

    return router


def _require_room(service: Service, watched: Watched) -> None:
    if "store" in service.troubles or watched.backlog > MOST_BACKLOG_FOR_POSTS:
        raise HTTPException(
            503, "The store is unavailable or behind. Nothing was stored; try again.", {"Retry-After": "5"}
        )


def _take_labels(watched: Watched, messages: Messages) -> object:
    return {"labels": watched.take_posted_labels(messages).rows.height}


def _check(watched: Watched, messages: Messages) -> object:
    decoded = in_one_piece(watched.model.decoder, messages)
    return list(verdict_events(watched.model.check(decoded), decoded))


def _json(content: object) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")
