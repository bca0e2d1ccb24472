"""The unfit log: every refused record, with its content, position and reasons."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import sqlalchemy as sql

from filters.verdicts import Reason
from monitor.events import UnfitRecord
from monitor.ids import hash_id
from monitor.store.schema import unfit, unfit_reasons
from monitor.store.scope import Condition, Scope

_read_reasons = msgspec.json.Decoder(list[Reason]).decode


@dataclass(frozen=True)
class Search:
    since: float | None = None
    until: float | None = None
    assumption: str | None = None
    field: str | None = None
    id: str | None = None


def add(scope: Scope, records: Mapping[str, Sequence[Any]], reasons: Sequence[list[Reason]]) -> None:
    """`records` has the table's other columns."""
    scope.insert_columns(unfit, {**records, "reasons": list(map(msgspec.json.encode, reasons))})
    keys_by_cause: dict[tuple[str, str], list[int]] = defaultdict(list)
    for key, its_reasons in zip(records["key"], reasons, strict=True):
        for cause in {(reason.assumption, reason.field or "") for reason in its_reasons}:
            keys_by_cause[cause].append(key)
    columns: dict[str, list[Any]] = {"assumption": [], "field": [], "key": []}
    for (assumption, field), its_keys in sorted(keys_by_cause.items()):  # the order of the table's key
        columns["assumption"] += [assumption] * len(its_keys)
        columns["field"] += [field] * len(its_keys)
        columns["key"] += its_keys
    scope.insert_columns(unfit_reasons, columns)


def page(
    scope: Scope, search: Search, limit: int, *, past: int | None = None, newest_first: bool = False
) -> list[UnfitRecord]:
    """Up to `limit` entries, starting after the one whose key is `past`."""
    found = entries(scope, keys(scope, search, limit, past=past, newest_first=newest_first))
    return sorted(found, key=lambda entry: entry.key, reverse=newest_first)


def keys(scope: Scope, search: Search, limit: int, *, past: int | None, newest_first: bool) -> list[int]:
    found: set[int] = set()
    for query, key in _key_queries(scope, search):
        if past is not None:
            query = query.where(key < past if newest_first else key > past)
        # To get its order from the key's index, SQLite would read the whole log instead of looking an id up.
        order = key if search.id is None else key + 0
        found.update(scope.connection.scalars(query.order_by(order.desc() if newest_first else order).limit(limit)))
    return sorted(found, reverse=newest_first)[:limit]


def entries(scope: Scope, wanted: Sequence[int]) -> list[UnfitRecord]:
    return list(map(_entry, scope.matching(scope.select(unfit), unfit.c.key, wanted)))


def entry(scope: Scope, key: int) -> UnfitRecord | None:
    return next(map(_entry, scope.rows(scope.select(unfit).where(unfit.c.key == key))), None)


def count_by_reason(scope: Scope, search: Search) -> dict[tuple[str, str], int]:
    found = causes(scope, search)
    return {cause: scope.value(_keys_for(scope, search, cause).with_only_columns(sql.func.count())) for cause in found}


def expire(scope: Scope, kept_seconds: float, most: int) -> None:
    """Keys rise with arrival, so the old entries are those before the first that is young enough."""
    oldest_first = scope.select(unfit, "key").order_by(unfit.c.key)
    young = scope.value(oldest_first.where(unfit.c.stored_at >= scope.now - kept_seconds).limit(1))
    newest = scope.value(scope.select(unfit, sql.func.max(unfit.c.key)))
    if newest is None:
        return
    surplus = scope.value(scope.select(unfit, "key").order_by(unfit.c.key.desc()).offset(most).limit(1))
    first_kept = max(newest + 1 if young is None else young, 0 if surplus is None else surplus + 1)
    if scope.delete(unfit, unfit.c.key < first_kept):
        for cause in causes(scope, Search()):
            scope.delete(unfit_reasons, *is_for(cause), unfit_reasons.c.key < first_kept)


def _entry(row: Any) -> UnfitRecord:
    return UnfitRecord(row.key, row.id, row.time, row.version, row.position, _read_reasons(row.reasons), row.content)


def conditions(search: Search) -> list[Condition]:
    found = [] if search.id is None else [unfit.c.id_hash == hash_id(search.id)]
    found += [] if search.since is None else [unfit.c.time >= search.since]
    return found + ([] if search.until is None else [unfit.c.time < search.until])


def is_for(cause: tuple[str, str]) -> tuple[Condition, Condition]:
    return unfit_reasons.c.assumption == cause[0], unfit_reasons.c.field == cause[1]


def causes(scope: Scope, search: Search) -> list[tuple[str, str]]:
    """The pairs of assumption and field in the log, found by skipping through the key instead of reading it all."""
    assumption, field = unfit_reasons.c.assumption, unfit_reasons.c.field
    query = scope.select(unfit_reasons, assumption, field).order_by(assumption, field).limit(1)
    found, rows = [], scope.rows(query)
    while rows:
        found.append(last := (rows[0].assumption, rows[0].field))
        rows = scope.rows(query.where(assumption == last[0], field > last[1])) or scope.rows(
            query.where(assumption > last[0])
        )
    return [cause for cause in found if search.assumption in (None, cause[0]) and search.field in (None, cause[1])]


def _keys_for(scope: Scope, search: Search, cause: tuple[str, str]) -> sql.Select[*tuple[Any, ...]]:
    query = scope.select(unfit_reasons, "key").where(*is_for(cause))
    if search.id is not None:
        return query.where(unfit_reasons.c.key.in_(scope.select(unfit, "key").where(*conditions(search))))
    if narrower := conditions(search):
        return query.where(unfit.c.model == scope.model, unfit.c.key == unfit_reasons.c.key, *narrower)
    return query


def _key_queries(scope: Scope, search: Search) -> list[tuple[sql.Select[*tuple[Any, ...]], sql.ColumnElement[int]]]:
    if search.assumption is None and search.field is None:
        return [(scope.select(unfit, "key").where(*conditions(search)), unfit.c.key)]
    return [(_keys_for(scope, search, cause), unfit_reasons.c.key) for cause in causes(scope, search)]
