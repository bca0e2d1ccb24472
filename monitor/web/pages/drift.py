"""Each field's distribution beside the baseline's."""

from typing import NamedTuple

from fastapi import HTTPException, Response

from monitor.drift.report import FieldDrift
from monitor.web.pages.visit import PageNumber, Visit, Words, page_router

FIELDS_A_PAGE = 60
MOST_ROWS = 7  # of a field whose values have no order

router = page_router()


class Bin(NamedTuple):
    name: str
    expected: float
    observed: float


class Distribution(NamedTuple):
    drift: FieldDrift
    bins: list[Bin]
    drawn: list[Bin]
    is_ordered: bool
    tallest: float


@router.get("/drift")
def drift(visit: Visit, version: Words | None = None, page: PageNumber = 1) -> Response:
    versions = visit.overview.report.versions
    if version is not None and version not in versions:
        raise HTTPException(404, "No version of that name has traffic.")
    version = version or max(versions, key=lambda name: _urgency(visit, name), default=None)
    report = versions[version].drift if version else None
    fields = sorted(report.fields, key=lambda field: not field.drifting) if report else []
    shown = fields[(page - 1) * FIELDS_A_PAGE : page * FIELDS_A_PAGE]
    return visit.page(
        "drift.html",
        versions=versions,
        version=version,
        report=report,
        distributions=[distribution(visit, field) for field in shown],
        page=page,
        has_more=len(fields) > page * FIELDS_A_PAGE,
    )


def distribution(visit: Visit, field: FieldDrift) -> Distribution:
    """Ranges stay in their order. Of categories, those that moved most are drawn."""
    settings, bins = visit.model.settings, list(map(Bin, field.bins, field.expected, field.observed))
    classes = [settings.columns.prediction] * (settings.task == "classification")
    has_ranges = any(one.name[:1] in "-0123456789" and " to " in one.name for one in bins)
    is_number = field.field in settings.assumptions.numeric or has_ranges
    is_ordered = is_number and field.field not in (*settings.assumptions.categorical, *classes)
    moved_most = sorted(bins, key=lambda one: -abs(one.observed - one.expected))[:MOST_ROWS]
    drawn = bins if is_ordered else [one for one in bins if one in moved_most]
    tallest = max((share for one in drawn for share in (one.expected, one.observed)), default=0)
    return Distribution(field, bins, drawn, is_ordered, tallest or 1)


def _urgency(visit: Visit, version: str) -> tuple[bool, int]:
    known = visit.overview.report.versions[version]
    return bool(known.drift and known.drift.health.get("data_drift") == "firing"), known.records
