"""What the judge has concluded: its state, its latest report, windows, alarms, and traces of the traffic."""

from collections.abc import Iterator, MutableMapping
from typing import Generic

import sqlalchemy as sql

from filters.archive import Stored, pack, unpack
from monitor.store.schema import alarms, judges, tallies, traces, windows
from monitor.store.scope import Scope

CACHED_WINDOWS = 1_000


def lock(scope: Scope, wait: bool) -> int | None:
    """Become the model's only judge until the transaction ends. Returns the state's revision, or None if taken."""
    if not scope.count(judges):
        scope.ensure(judges, revision=0)
    revision: int | None = scope.value(scope.select(judges, "revision").with_for_update(skip_locked=not wait))
    return revision


def state(scope: Scope, kind: type[Stored]) -> Stored | None:
    data = scope.value(scope.select(judges, "state"))
    return unpack(data, kind) if data else None


def save_state(scope: Scope, value: object, revision: int) -> None:
    scope.update(judges, state=pack(value), revision=revision)


def report(scope: Scope, kind: type[Stored]) -> Stored | None:
    data = scope.value(scope.select(judges, "report"))
    return unpack(data, kind) if data else None


def save_report(scope: Scope, value: object) -> None:
    scope.update(judges, report=pack(value))


def add_alarm(scope: Scope, event: object) -> None:
    scope.insert(alarms, stored_at=scope.now, data=pack(event))


def latest_alarms(scope: Scope, kind: type[Stored], limit: int) -> dict[int, Stored]:
    """By their numbers, oldest first."""
    return _latest(scope, alarms, kind, limit)


def latest_windows(scope: Scope, kind: type[Stored], limit: int) -> list[Stored]:
    return list(_latest(scope, windows, kind, limit).values())


def add_trace(scope: Scope, baseline: str, clock: float, trace: object) -> None:
    scope.insert(traces, baseline=baseline, clock=clock, stored_at=scope.now, data=pack(trace))


def traces_until(scope: Scope, baseline: str, kind: type[Stored], until: float) -> Iterator[Stored]:
    query = scope.select(traces, "data").where(traces.c.baseline == baseline, traces.c.clock <= until)
    return (unpack(row.data, kind) for row in scope.connection.execute(query.order_by(traces.c.number)))


def expire(scope: Scope, history_seconds: float, trace_seconds: float) -> None:
    for table in (alarms, windows, tallies):
        scope.delete(table, table.c.stored_at < scope.now - history_seconds)
    scope.delete(traces, traces.c.stored_at < scope.now - trace_seconds)


def _latest(scope: Scope, table: sql.Table, kind: type[Stored], limit: int) -> dict[int, Stored]:
    rows = scope.rows(scope.select(table, "number", "data").order_by(table.c.number.desc()).limit(limit))
    return {row.number: unpack(row.data, kind) for row in reversed(rows)}


class ByWindow(MutableMapping[int, Stored], Generic[Stored]):
    """One stored value for each window, read when first needed. What is assigned is written by `flush`."""

    def __init__(self, table: sql.Table, kind: type[Stored], scope: Scope) -> None:
        self.scope = scope  # replaced for each transaction
        self._table, self._kind = table, kind
        self._cache: dict[int, Stored] = {}
        self._changed: set[int] = set()

    def __getitem__(self, number: int) -> Stored:
        if number not in self._cache:
            data = self.scope.value(self.scope.select(self._table, "data").where(self._table.c.number == int(number)))
            if data is None:
                raise KeyError(number)
            self._cache[number] = unpack(data, self._kind)
        return self._cache[number]

    def __setitem__(self, number: int, value: Stored) -> None:
        self._cache[number] = value
        self._changed.add(int(number))

    def __delitem__(self, number: int) -> None:
        self._cache.pop(number, None)
        self._changed.discard(number)
        self.scope.delete(self._table, self._table.c.number == int(number))

    def __iter__(self) -> Iterator[int]:
        stored = self.scope.connection.scalars(self.scope.select(self._table, "number"))
        return iter(sorted({*stored, *self._changed}))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def flush(self) -> None:
        numbers = sorted(self._changed)
        data = [pack(self._cache[number]) for number in numbers]
        self.scope.insert_columns(
            self._table,
            {"number": numbers, "stored_at": [self.scope.now] * len(numbers), "data": data},
            "ON CONFLICT (model, number) DO UPDATE SET data = excluded.data",
        )
        self._changed.clear()
        self._cache = {number: self._cache[number] for number in sorted(self._cache)[-CACHED_WINDOWS:]}
