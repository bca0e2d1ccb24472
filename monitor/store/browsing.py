"""Finding stored records for the pages, in a time that does not grow with the store."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sql

from monitor.events import UnfitRecord
from monitor.store import schema, unfit
from monitor.store.kept import KEPT, Kept
from monitor.store.scope import Scope
from monitor.store.unfit import Search

SEARCH_SECONDS = 0.06
FIRST_CHUNK, LARGEST_CHUNK = 50, 2_000  # entries read at once; the first is small, as records may be large

Shelf = Literal["unfit", "sample", "novel", "request", "harvested"]

_log = schema.unfit
_KEYS = {
    "unfit": _log.c.key,
    "sample": schema.samples.c.key,
    "novel": schema.novel.c.fingerprint,
    "request": schema.requests.c.key,
    "harvested": schema.examples.c.key,
}


@dataclass(frozen=True)
class Place:
    """An entry of the unfit log, after which a search goes on."""

    key: int
    time: float | None


@dataclass(frozen=True)
class Found:
    entries: list[UnfitRecord]
    stopped_at: Place | None  # None at the end of the log


def record(scope: Scope, shelf: Shelf, key: int) -> Kept | None:
    query = scope.select(_KEYS[shelf].table, _KEYS[shelf], *KEPT).where(_KEYS[shelf] == key)
    query = query.where(schema.examples.c.source == "harvest") if shelf == "harvested" else query
    return next((Kept(*row) for row in scope.rows(query.limit(1))), None)


def search_unfit(scope: Scope, search: Search, text: str, limit: int, past: Place | None = None) -> Found:
    """Newest first. It reads for `SEARCH_SECONDS` at most, and says how far it got."""
    deadline, keys = time.monotonic() + SEARCH_SECONDS, []
    spellings = _spellings(text)
    for rows in _chunks(scope, search, past, with_content=bool(text)):
        for key, instant, is_wanted, content, reasons in rows:
            if is_wanted and (not text or any(map((content + reasons).lower().__contains__, spellings))):
                keys.append(key)
                if len(keys) == limit:
                    return Found(_entries(scope, keys), Place(key, instant))
        if time.monotonic() > deadline:
            return Found(_entries(scope, keys), Place(key, instant))
    return Found(_entries(scope, keys), None)


def _spellings(text: str) -> set[bytes]:
    """The text as it may stand in JSON, with its ASCII letters in lower case."""
    cases = {text, text.lower(), text.capitalize()}
    escaped = {json.dumps(case, ensure_ascii=plain)[1:-1] for case in cases for plain in (True, False)}
    return {spelling.encode().lower() for spelling in {text} | escaped}


def _chunks(scope: Scope, search: Search, past: Place | None, with_content: bool) -> Iterator[list[Any]]:
    """Between two times the index of times leads, and the reasons are checked. Otherwise they lead."""
    size, is_timed = FIRST_CHUNK, (search.since, search.until) != (None, None)
    texts = (_log.c.content, _log.c.reasons) if with_content else (sql.null(), sql.null())
    query = scope.select(_log, "key", "time", _has_reason(scope, search) if is_timed else sql.true(), *texts)
    while True:
        if is_timed:
            chosen = query.where(*unfit.conditions(search)).order_by(_log.c.time.desc(), _log.c.key.desc())
            if past and past.time is not None:
                chosen = chosen.where(_log.c.time <= past.time, (_log.c.time < past.time) | (_log.c.key < past.key))
        else:
            chosen = query.order_by(_log.c.key.desc())
            if search.assumption or search.field:
                keys = unfit.keys(scope, search, size, past=past.key if past else None, newest_first=True)
                chosen = chosen.where(_log.c.key.in_(keys))
            elif past:
                chosen = chosen.where(_log.c.key < past.key)
        if not (rows := list(scope.rows(chosen.limit(size)))):
            return
        yield rows
        past, size = Place(*rows[-1][:2]), min(2 * size, LARGEST_CHUNK)


def _has_reason(scope: Scope, search: Search) -> sql.ColumnElement[bool]:
    if not (search.assumption or search.field):
        return sql.true()
    reasons = schema.unfit_reasons
    its_own = scope.select(reasons, "key").where(reasons.c.key == _log.c.key)
    return sql.or_(
        sql.false(), *(its_own.where(*unfit.is_for(cause)).exists() for cause in unfit.causes(scope, search))
    )


def _entries(scope: Scope, keys: list[int]) -> list[UnfitRecord]:
    by_key = {entry.key: entry for entry in unfit.entries(scope, keys)}
    return [by_key[key] for key in keys]
