"""All models, and each one's overview: is it healthy, and if not, why?"""

from dataclasses import dataclass
from typing import Annotated, Self

from fastapi import Query, Request, Response

from filters.wording import counted
from monitor.accuracy.report import BASES
from monitor.alarms import Health
from monitor.events import Window
from monitor.report import KINDS, Overview
from monitor.service import Service
from monitor.store import judgements
from monitor.web.pages.charts import MetricChart, Timeline
from monitor.web.pages.episodes import latest_episodes
from monitor.web.pages.visit import Visit, page_router, render, service_of, url_for

SPANS = (48, 168, 720)  # in windows: two days, a week and a month of hours
SPARKLINE = {"left": 0, "right": 320}

router = page_router()


@dataclass(frozen=True)
class Verdict:
    health: Health
    title: str
    troubles: list[str]

    @classmethod
    def of(cls, service: Service, overview: Overview) -> Self:
        """What is unknown never reads as healthy."""
        report, troubles = overview.report, service.troubles.copy()
        broken = [f"{part}: {why}" for part, why in troubles.items() if part.partition("/")[2] in ("", overview.model)]
        states = [report.health(kind) for kind in KINDS]
        if report.firing:
            return cls("firing", f"{counted(len(report.firing), 'alarm')} firing", broken)
        if broken or "failed" in states:
            return cls("failed", "Monitoring is impaired", broken)
        if not overview.totals["records"]:
            return cls("short_of_data", "Waiting for records", broken)
        if unknown := states.count("short_of_data"):
            return cls("short_of_data", f"No alarms, but {counted(unknown, 'check')} cannot tell", broken)
        return cls("ok", "Healthy", broken)


@router.get("/")
def home(request: Request, model: str | None = None) -> Response:
    service = service_of(request)
    if model or len(service.models) == 1:
        return overview(Visit(request, model))
    cards = []
    for name in service.models:
        known = Overview.read(service.store, name)
        with service.store.reading(name) as scope:
            windows = judgements.latest_windows(scope, Window, SPANS[1])
        accuracy, chart = known.report.accuracy, None
        if windows and accuracy:
            chart = MetricChart(Timeline(windows, **SPARKLINE), accuracy.headline, {}, top=2, bottom=62)
        cards.append((known, Verdict.of(service, known), chart))
    return render("models.html", cards=cards, models=service.models, url_for=url_for)


@router.get("/overview")
def overview(visit: Visit, windows: Annotated[int, Query(ge=1, le=SPANS[-1])] = SPANS[1]) -> Response:
    with visit.bench.reading() as scope:
        latest, episodes = judgements.latest_windows(scope, Window, windows), latest_episodes(scope)
    accuracy, chart = visit.overview.report.accuracy, None
    if latest and accuracy:
        levels = {"baseline": accuracy.baseline.get(accuracy.headline), "limit": accuracy.limits.get(accuracy.headline)}
        known = {name: level for name, level in levels.items() if level is not None}
        chart = MetricChart(Timeline(latest), accuracy.headline, known)
    return visit.page(
        "overview.html",
        verdict=Verdict.of(visit.service, visit.overview),
        chart=chart,
        episodes=episodes,
        spans=SPANS,
        span=windows,
        bases=BASES,
    )
