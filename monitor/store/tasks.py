"""The records that were handed to people on the labelling page, their answers, and records whose answer is known."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

import sqlalchemy as sql

from monitor.store.schema import known_answers, labels, requests, tasks
from monitor.store.scope import Condition, Scope

Purpose = Literal["first", "second", "check", "harvest", "ruling"]
SAMPLED: tuple[Purpose, ...] = ("first", "second", "ruling")  # their keys are requests'
FREE = ""  # the holder of a task that anyone may take

_IS_OPEN = tasks.c.done == sql.false()


@dataclass(frozen=True)
class Task:
    number: int
    purpose: Purpose
    key: int
    holder: str
    leased_until: float
    done: bool
    label: str | None  # None for a skip, and after an undo
    answered_at: float | None


@dataclass(frozen=True)
class Quality:
    labeller: str
    labels: int
    skips: int
    checks: int  # records whose answer was known
    checks_right: int
    shared: int  # records that another person labelled too, and that are settled
    shared_right: int
    last_at: float


_FIELDS = [field.name for field in fields(Task)]


def add(scope: Scope, purpose: Purpose, key: int) -> int:
    return int(scope.insert(tasks, purpose=purpose, key=key, holder=FREE, leased_until=scope.now, done=False))


def change(scope: Scope, number: int, **values: Any) -> None:
    scope.update(tasks, tasks.c.number == number, **values)


def remove(scope: Scope, number: int) -> None:
    scope.delete(tasks, tasks.c.number == number)


def expire(scope: Scope, kept_seconds: float) -> None:
    """Only tasks that nobody has answered, such as second opinions that found no second person."""
    scope.delete(tasks, _IS_OPEN, tasks.c.leased_until < scope.now - kept_seconds)


def numbered(scope: Scope, number: int) -> Task | None:
    return _first(scope, _tasks(scope).where(tasks.c.number == number))


def about(scope: Scope, purposes: Sequence[Purpose], keys: Sequence[int]) -> list[Task]:
    query = _tasks(scope).where(tasks.c.purpose.in_(purposes))
    return [Task(*row) for row in scope.matching(query, tasks.c.key, keys)]


def held_by(scope: Scope, holder: str, purposes: Sequence[Purpose]) -> Task | None:
    """The open task that was leased last, which after an undo is the one that was taken back."""
    query = _tasks(scope).where(_IS_OPEN, tasks.c.holder == holder, tasks.c.purpose.in_(purposes))
    return _first(scope, query.order_by(tasks.c.leased_until.desc(), tasks.c.number))


def last_done(scope: Scope, holder: str, purposes: Sequence[Purpose]) -> Task | None:
    query = _tasks(scope).where(tasks.c.holder == holder, tasks.c.done, tasks.c.purpose.in_(purposes))
    return _first(scope, query.order_by(tasks.c.answered_at.desc(), tasks.c.number.desc()))


def free_for(scope: Scope, labeller: str) -> Task | None:
    """The oldest sampled record that waits for somebody, and that this person has not met here or elsewhere."""
    request = scope.select(requests, "key").where(requests.c.key == tasks.c.key, requests.c.standing != "confirmed")
    answered = scope.select(labels, "serial").where(
        labels.c.sequence == requests.c.sequence, labels.c.labeller == labeller
    )
    query = _tasks(scope).where(_IS_OPEN, tasks.c.leased_until <= scope.now, tasks.c.purpose.in_(SAMPLED))
    query = query.where(request.where(~answered.exists()).exists(), ~_met(scope, tasks.c.key, labeller))
    return _first(scope, query.order_by(tasks.c.number))


def next_request(scope: Scope) -> int | None:
    """The key of the oldest request that has no label and has been handed to nobody."""
    handed_out = scope.select(tasks, "number").where(tasks.c.key == requests.c.key, tasks.c.purpose.in_(SAMPLED))
    query = scope.select(requests, "key").where(requests.c.answered == sql.false(), ~handed_out.exists())
    key: int | None = scope.value(query.order_by(requests.c.key).limit(1))
    return key


def count_answered(scope: Scope, holder: str, since: float) -> int:
    return scope.count(tasks, tasks.c.holder == holder, tasks.c.answered_at >= since, tasks.c.label.is_not(None))


def quality(scope: Scope, since: float) -> list[Quality]:
    is_check, is_labelled, agreed = tasks.c.purpose == "check", tasks.c.label.is_not(None), tasks.c.agreed
    counted = (is_labelled, ~is_labelled, is_check & agreed.is_not(None), is_check & agreed)
    counted_shared = (~is_check & agreed.is_not(None), ~is_check & agreed)
    counts = [sql.func.count().filter(condition) for condition in (*counted, *counted_shared)]
    query = scope.select(tasks, "holder", *counts, sql.func.max(tasks.c.answered_at))
    query = query.where(tasks.c.done, tasks.c.answered_at >= since, tasks.c.purpose != "ruling")
    return [Quality(*row) for row in scope.rows(query.group_by(tasks.c.holder).order_by(tasks.c.holder))]


def put_known(scope: Scope, key: int, content: bytes, label: str) -> None:
    scope.put(known_answers, key=key, content=content, label=label)


def forget_known(scope: Scope, key: int) -> None:
    scope.delete(known_answers, known_answers.c.key == key)


def known(scope: Scope, key: int) -> tuple[bytes, str] | None:
    """The record's content, and its right label."""
    rows = scope.rows(scope.select(known_answers, "content", "label").where(known_answers.c.key == key))
    return (rows[0].content, rows[0].label) if rows else None


def count_known(scope: Scope) -> int:
    return scope.count(known_answers)


def next_known(scope: Scope, labeller: str) -> int | None:
    query = scope.select(known_answers, "key").where(~_met(scope, known_answers.c.key, labeller))
    key: int | None = scope.value(query.order_by(known_answers.c.key.desc()).limit(1))
    return key


def _met(scope: Scope, key: sql.ColumnElement[int], labeller: str) -> Condition:
    earlier = tasks.alias()
    is_theirs = (earlier.c.holder == labeller) & (earlier.c.key == key)
    return sql.exists().where(earlier.c.model == scope.model, is_theirs)


def _tasks(scope: Scope) -> sql.Select[*tuple[Any, ...]]:
    return scope.select(tasks, *_FIELDS)


def _first(scope: Scope, query: sql.Select[*tuple[Any, ...]]) -> Task | None:
    return next((Task(*row) for row in scope.rows(query.limit(1))), None)
