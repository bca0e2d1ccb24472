"""The unfit log, with search."""

from dataclasses import replace

from fastapi import Response
from pydantic import FiniteFloat

from filters.errors import InputError
from monitor.durations import moment
from monitor.store import browsing
from monitor.store import unfit as log
from monitor.store.browsing import Place
from monitor.store.unfit import Search
from monitor.web.pages.showing import show_unfit
from monitor.web.pages.visit import Key, Visit, Words, page_router

ENTRIES_A_PAGE = 50

router = page_router()


@router.get("/unfit")
def unfit(
    visit: Visit,
    search: Words = "",
    assumption: Words = "",
    field: Words = "",
    since: Words = "",
    until: Words = "",
    past: Key | None = None,
    past_time: FiniteFloat | None = None,
) -> Response:
    wanted = Search(_instant("From", since), _instant("To", until), assumption or None, field or None)
    text, place = search.strip(), None if past is None else Place(past, past_time)
    with visit.bench.reading() as scope:
        # An id is found at once, however old its record is.
        by_id = log.page(scope, replace(wanted, id=text), ENTRIES_A_PAGE, newest_first=True) if text else []
        found = (
            browsing.Found(by_id, None) if by_id else browsing.search_unfit(scope, wanted, text, ENTRIES_A_PAGE, place)
        )
    return visit.page(
        "unfit.html",
        found=found,
        entries=show_unfit(visit, found.entries),
        filters={"search": search, "assumption": assumption, "field": field, "since": since, "until": until},
        is_first=past is None,
        is_full=len(found.entries) == ENTRIES_A_PAGE,
    )


def _instant(name: str, text: str) -> float | None:
    try:
        return moment(text) if text.strip() else None
    except ValueError as error:
        raise InputError(f"{name} is {text!r}: {error}.") from None
