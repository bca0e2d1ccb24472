"""Labels: those that have just come, those that wait for their record, and those that have joined it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sql

from filters.arrays import Integers
from monitor.store import frames
from monitor.store.schema import label_inbox, labels, unmatched_labels
from monitor.store.scope import Scope, chunks

MOST_AT_ONCE = 500_000
MOST_DELIVERIES_AT_ONCE = 2_000
NO_RECORD = 0  # the sequence of a label that will never be joined

FIELDS = {"id": pl.String, "labeller": pl.String, "label": pl.String, "origin": pl.String}
_STORED = {"serial": pl.Int64, **FIELDS}
NO_ANSWERS = pl.DataFrame(schema={"sequence": pl.Int64, **_STORED})


def post(scope: Scope, arrivals: pl.DataFrame) -> None:
    """Leave labels, with the columns of `FIELDS`, for the judge."""
    if arrivals.height:
        scope.insert(label_inbox, labels=arrivals.height, data=frames.to_bytes(arrivals))


def posted(scope: Scope) -> int:
    return int(scope.value(scope.select(label_inbox, sql.func.sum(label_inbox.c.labels))) or 0)


def unpost(scope: Scope, ids: Sequence[str]) -> int:
    """Remove the posted labels for these ids, and return how many there were."""
    removed = 0
    for (number,) in scope.rows(scope.select(label_inbox, "number")):
        this = label_inbox.c.number == number
        arrivals = frames.from_bytes(scope.value(scope.select(label_inbox, "data").where(this)))
        others = arrivals.filter(~pl.col("id").is_in(ids))
        if others.is_empty():
            scope.delete(label_inbox, this)
        elif others.height < arrivals.height:
            anew = pl.DataFrame([frames.blanked(column, []) for column in others])
            scope.update(label_inbox, this, labels=others.height, data=frames.to_bytes(anew))
        removed += arrivals.height - others.height
    return removed


def collect(scope: Scope) -> pl.DataFrame | None:
    """Remove the oldest posted labels, and return them in order."""
    query = scope.select(label_inbox, "number", "labels").order_by(label_inbox.c.number)
    heads = scope.rows(query.limit(MOST_DELIVERIES_AT_ONCE))
    if not heads:
        return None
    room = int(np.searchsorted(np.cumsum([head.labels for head in heads]), MOST_AT_ONCE)) + 1
    taken = label_inbox.c.number.in_([head.number for head in heads[:room]])
    rows = scope.rows(scope.select(label_inbox, "data").where(taken).order_by(label_inbox.c.number))
    scope.delete(label_inbox, taken)
    return pl.concat([frames.from_bytes(row.data) for row in rows], rechunk=True)


def keep(scope: Scope, joined: pl.DataFrame) -> None:
    """Labels are only ever added, so a correction leaves the earlier answer on record."""
    _insert(scope, labels, joined.select("sequence", *_STORED).sort("sequence"))


def given_for(scope: Scope, sequences: Integers) -> pl.DataFrame:
    """Every answer for these records, in order of arrival."""
    rows = scope.matching(scope.select(labels, "sequence", *_STORED), labels.c.sequence, sequences.tolist())
    return _frame(rows, "sequence")


def hold(scope: Scope, unmatched: pl.DataFrame) -> None:
    _insert(scope, unmatched_labels, unmatched.select("id_hash", *_STORED).sort("id_hash"))


def release(scope: Scope, hashes: Integers, held: int) -> pl.DataFrame:
    """Remove and return the labels that waited for these records. `held` is how many wait in all."""
    if held < len(hashes):
        waiting = [row.id_hash for row in scope.rows(scope.select(unmatched_labels, "id_hash"))]
        hashes = hashes[np.isin(hashes, waiting)]
    query = scope.select(unmatched_labels, "id_hash", *_STORED)
    found = _frame(scope.matching(query, unmatched_labels.c.id_hash, np.unique(hashes).tolist()), "id_hash")
    for some in chunks(found["id_hash"].unique().to_list()):
        scope.delete(unmatched_labels, unmatched_labels.c.id_hash.in_(some))
    return found


def give_up(scope: Scope, waited_seconds: float) -> int:
    """Stop waiting for the records of old labels. The labels themselves are kept. Returns how many."""
    old = unmatched_labels.c.stored_at < scope.now - waited_seconds
    names = ["model", "stored_at", *_STORED]
    moved = scope.select(unmatched_labels, sql.literal(NO_RECORD), *names).where(old)
    scope.connection.execute(sql.insert(labels).from_select(["sequence", *names], moved))
    return scope.delete(unmatched_labels, old)


def without_record(scope: Scope) -> pl.DataFrame:
    """The labels that match no record, and whether each is still `waiting` for it."""
    waiting = scope.select(unmatched_labels, sql.true(), *_STORED)
    given_up = scope.select(labels, sql.false(), *_STORED).where(labels.c.sequence == NO_RECORD)
    return _frame([*scope.rows(waiting), *scope.rows(given_up)], "waiting").cast({"waiting": pl.Boolean})


def _insert(scope: Scope, table: sql.Table, rows: pl.DataFrame) -> None:
    scope.insert_columns(table, rows.to_dict(as_series=False) | {"stored_at": [scope.now] * rows.height})


def _frame(rows: Sequence[Sequence[Any]], key: str) -> pl.DataFrame:
    return pl.DataFrame(list(map(tuple, rows)), {key: pl.Int64, **_STORED}, orient="row").sort("serial")
