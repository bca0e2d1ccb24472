"""All pages, as part of the application."""

from fastapi import FastAPI
from starlette.staticfiles import StaticFiles

from monitor.web.pages import alarms, drift, harvest, labellers, labelling, overview, records, truth, unfit
from monitor.web.pages.groups import Groupings


def add_pages(app: FastAPI) -> None:
    app.state.groupings = Groupings()
    for page in (overview, drift, unfit, alarms, records, harvest, labelling, labellers, truth):
        app.include_router(page.router)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
