"""The routes for Prometheus and the orchestrator."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from monitor.metrics.collector import Collector
from monitor.service import Service


def routes(service: Service) -> APIRouter:
    router, collector = APIRouter(tags=["health"]), Collector(service)

    @router.get("/metrics")
    async def metrics() -> Response:
        """For Prometheus. It needs no worker thread, all of which may be waiting for the store."""
        return Response(await collector.scrape(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @router.get("/healthz")
    async def is_alive() -> dict[str, str]:
        """The process answers. A restart would not mend a broker or a database that is down."""
        return {"status": "alive"}

    @router.get("/readyz")
    async def is_ready() -> Response:
        """503 while the store or Kafka cannot be used. The causes are in the log, since this route needs no token."""
        waiting = sorted(service.troubles.copy())
        return JSONResponse({"ready": not waiting, "waiting_for": waiting}, 503 if waiting else 200)

    return router
