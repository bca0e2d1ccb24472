"""The ground truth that people have added, and its versions. No row is ever deleted: a later one takes its place."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

import sqlalchemy as sql

from monitor.store.kept import Kept, Novel
from monitor.store.schema import examples, truth_versions
from monitor.store.scope import Condition, Scope, chunks

Source = Literal["harvest", "sample"]
Outcome = Literal["labelled", "ambiguous", "out_of_scope"]
Method = Literal["person", "group", "dictionary", "pattern", "agreement", "ruling"]

RECENT = 10_000
IS_CURRENT = examples.c.left_in.is_(None)


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    label: str | None
    labeller: str
    method: Method

    def is_as(self, other: "Decision") -> bool:
        return all(getattr(self, field.name) == getattr(other, field.name) for field in fields(Decision))


@dataclass(frozen=True)
class Example(Decision, Novel):
    """A record and what was decided about it. Its key is its request's, or in the harvest its fingerprint."""

    source: Source
    fingerprint: int
    decided_at: float
    entered_in: int  # the version


@dataclass(frozen=True)
class Version:
    number: int
    closed_at: float | None  # None while it still takes changes
    closed_by: str | None
    examples: int
    added: int
    removed: int  # withdrawn, or replaced by a correction


_FIELDS = [field.name for field in fields(Example)]


def open_version(scope: Scope) -> int:
    return int(scope.value(scope.select(truth_versions, sql.func.max(truth_versions.c.number))) or 0) + 1


def add(scope: Scope, source: Source, decided: Sequence[tuple[Kept, int, Decision]]) -> None:
    """Records, each with its fingerprint. A decision takes the place of any earlier one about its record."""
    withdraw(scope, source, [record.key for record, _, _ in decided])
    shared = {"source": source, "decided_at": scope.now, "entered_in": open_version(scope)}
    rows: list[dict[str, Any]] = [
        {"novelty": 0.0, "repeats": 1} | vars(record) | vars(decision) | shared | {"fingerprint": fingerprint}
        for record, fingerprint, decision in decided
    ]
    scope.insert_columns(examples, {name: [row[name] for row in rows] for name in _FIELDS})


def withdraw(scope: Scope, source: Source, keys: Sequence[int]) -> None:
    version = open_version(scope)
    for some in chunks(keys):
        scope.update(examples, examples.c.source == source, examples.c.key.in_(some), IS_CURRENT, left_in=version)


def current(scope: Scope, source: Source, keys: Sequence[int]) -> dict[int, Example]:
    rows = scope.matching(_examples(scope).where(examples.c.source == source, IS_CURRENT), examples.c.key, keys)
    return {row.key: Example(*row) for row in rows}


def harvested_by_id(scope: Scope, ids: Sequence[str]) -> list[Example]:
    query = _examples(scope).where(examples.c.source == "harvest", IS_CURRENT)
    return [Example(*row) for row in scope.matching(query, examples.c.id, ids)]


def latest(scope: Scope, limit: int, skip: int = 0) -> list[Example]:
    query = _examples(scope).where(IS_CURRENT).order_by(examples.c.number.desc()).offset(skip).limit(limit)
    return [Example(*row) for row in scope.rows(query)]


def sampled_between(scope: Scope, since: float, until: float, limit: int) -> list[Example]:
    query = _examples(scope).where(examples.c.source == "sample", IS_CURRENT, examples.c.time.between(since, until))
    return [Example(*row) for row in scope.rows(query.order_by(examples.c.time).limit(limit))]


def of_version(scope: Scope, version: int) -> list[Example]:
    """In the order in which they were decided."""
    is_in: Condition = (examples.c.entered_in <= version) & (IS_CURRENT | (examples.c.left_in > version))
    return [Example(*row) for row in scope.rows(_examples(scope).where(is_in).order_by(examples.c.number))]


def recent_labels(scope: Scope) -> list[str]:
    """Those of the latest examples from each source, so that a flood of samples hides no harvested class."""
    found: set[str] = set()
    for source in get_args(Source):
        query = scope.select(examples, "label").where(examples.c.source == source, IS_CURRENT)
        recent = query.order_by(examples.c.number.desc()).limit(RECENT).subquery()
        found.update(scope.connection.scalars(sql.select(recent).where(recent.c.label.is_not(None)).distinct()))
    return sorted(found)


def versions(scope: Scope) -> list[Version]:
    """Oldest first. The open one is listed once it has a change."""
    entered, left = examples.c.entered_in, examples.c.left_in
    lasted = scope.select(examples, entered, left, examples.c.outcome, sql.func.count().label("rows"))
    spans = scope.rows(lasted.where(IS_CURRENT | (left > entered)).group_by(entered, left, examples.c.outcome))
    closed = {row.number: (row.closed_at, row.closed_by) for row in scope.rows(scope.select(truth_versions))}
    changed = {number for span in spans for number in (span.entered_in, span.left_in) if number}
    listed, total, labelled = [], 0, [span for span in spans if span.outcome == "labelled"]
    for number in sorted({*closed, *changed}):
        added = sum(span.rows for span in labelled if span.entered_in == number)
        removed = sum(span.rows for span in labelled if span.left_in == number)
        total += added - removed
        listed.append(Version(number, *closed.get(number, (None, None)), total, added, removed))
    return listed


def close_version(scope: Scope, number: int, who: str) -> None:
    scope.ensure(truth_versions, number=number, closed_at=scope.now, closed_by=who)


def _examples(scope: Scope) -> sql.Select[*tuple[Any, ...]]:
    return scope.select(examples, *_FIELDS)
