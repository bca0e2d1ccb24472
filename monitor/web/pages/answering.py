"""The part of a form in which a person gives a label: a class, a number, a text or fields."""

import json
from collections.abc import Sequence

from starlette.datastructures import FormData

from monitor.accuracy.extraction import read_fields
from monitor.web.pages.visit import Visit, text_of

MOST_FIELDS = 100


def field_names(visit: Visit, documents: Sequence[str | None]) -> list[str]:
    """For a model that extracts fields: those that labels have had, and those of these documents. Never a value."""
    if visit.model.settings.task != "extraction":
        return []
    accuracy = visit.overview.report.accuracy
    names = [group.name for group in accuracy.recent.fields] if accuracy else []
    names += [name for document in documents if document for name in read_fields(document)]
    return sorted({*names} - {""})[:MOST_FIELDS]


def answer_in(form: FormData) -> str:
    """A button's answer counts before what was typed."""
    if "choice" in form:
        return text_of(form, "choice")
    if "field" not in form:
        return text_of(form, "answer")
    pairs = zip(map(str, form.getlist("field")), map(str, form.getlist("value")), strict=False)
    return json.dumps({name: value for name, value in pairs if name.strip() and value.strip()}, ensure_ascii=False)
