"""Inputs that wait for their prediction, and predictions that wait for their inputs."""

from collections.abc import Sequence
from typing import NamedTuple

from monitor.store.schema import halves
from monitor.store.scope import Scope, chunks


class Exchange(NamedTuple):
    """What a batch's transaction must do to the waiting halves, which go by the hash of their id."""

    taken: list[int]
    left: dict[int, bytes]


def find(scope: Scope, id_hashes: Sequence[int]) -> dict[int, bytes]:
    rows = scope.matching(scope.select(halves, "id_hash", "data"), halves.c.id_hash, id_hashes)
    return {row.id_hash: row.data for row in rows}


def older_than(scope: Scope, seconds: float, limit: int) -> dict[int, bytes]:
    query = scope.select(halves, "id_hash", "data").where(halves.c.stored_at <= scope.now - seconds)
    return {
        row.id_hash: row.data for row in scope.rows(query.order_by(halves.c.stored_at, halves.c.id_hash).limit(limit))
    }


def exchange(scope: Scope, change: Exchange) -> bool:
    """False if another writer has taken or left one of these since they were looked for."""
    taken, left = change
    removed = sum(scope.delete(halves, halves.c.id_hash.in_(some)) for some in chunks(sorted(taken)))
    keys = sorted(left)
    columns: dict[str, Sequence[object]] = {
        "id_hash": keys,
        "stored_at": [scope.now] * len(keys),
        "data": [left[key] for key in keys],
    }
    return removed == len(taken) and scope.insert_columns(halves, columns, "ON CONFLICT DO NOTHING") == len(keys)
