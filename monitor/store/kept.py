"""Whole records that people will look at: a random sample, the most novel, and those picked for labelling."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql

from monitor.store.schema import novel, requests, samples
from monitor.store.scope import Scope, chunks

MOST_SAMPLES = 20_000
MOST_NOVEL = 2_000
HELD_PER_ALARM = 500


@dataclass(frozen=True)
class Kept:
    key: int
    id: str | None
    time: float | None
    version: str
    content: bytes


@dataclass(frozen=True)
class Sample(Kept):
    weight: float  # how many records it stands for
    fit: bool


@dataclass(frozen=True)
class Novel(Kept):
    novelty: float
    repeats: int


@dataclass(frozen=True)
class Request(Kept):
    probability: float


_KEPT = ("id", "time", "version", "content")


def add_samples(scope: Scope, records: Mapping[str, Sequence[Any]]) -> None:
    scope.insert_columns(samples, records)


def sampled(
    scope: Scope, since: float | None = None, until: float | None = None, limit: int | None = None
) -> list[Sample]:
    """Oldest first."""
    query = scope.select(samples, "key", *_KEPT, "weight", "fit").order_by(samples.c.key).limit(limit)
    query = query if since is None else query.where(samples.c.time >= since)
    return [Sample(*row) for row in scope.rows(query if until is None else query.where(samples.c.time <= until))]


def hold_samples(scope: Scope, since: float, kept_seconds: float) -> None:
    """Spare the first samples of a change from expiry, for as long as its alarm is remembered."""
    first = scope.select(samples, "key").where(samples.c.time >= since).order_by(samples.c.time).limit(HELD_PER_ALARM)
    scope.update(samples, samples.c.key.in_(first.correlate(None)), held_until=scope.now + kept_seconds)


def expire_samples(scope: Scope, kept_seconds: float) -> None:
    free = sql.func.coalesce(samples.c.held_until, 0) < scope.now
    newest_first = scope.select(samples, "key").where(free).order_by(samples.c.key.desc())
    surplus = scope.value(newest_first.offset(MOST_SAMPLES).limit(1)) or 0
    scope.delete(samples, free, (samples.c.key <= surplus) | (samples.c.stored_at < scope.now - kept_seconds))


def novelty_floor(scope: Scope) -> float:
    """The novelty below which a record would not enter the pool."""
    query = scope.select(novel, "novelty").order_by(novel.c.novelty.desc()).offset(MOST_NOVEL - 1).limit(1)
    floor: float | None = scope.value(query)
    return -math.inf if floor is None else floor


def add_novel(scope: Scope, records: Mapping[str, Sequence[Any]]) -> None:
    """A repeat is counted, not stored. Give the rows in order of fingerprint, or two replicas could deadlock."""
    counted = "repeats = novel.repeats + excluded.repeats, stored_at = excluded.stored_at"
    scope.insert_columns(novel, records, f"ON CONFLICT (model, fingerprint) DO UPDATE SET {counted}")


def most_novel(scope: Scope) -> list[Novel]:
    query = scope.select(novel, "fingerprint", *_KEPT, "novelty", "repeats")
    ranked = query.order_by(novel.c.novelty.desc(), novel.c.fingerprint).limit(MOST_NOVEL)
    return [Novel(*row) for row in scope.rows(ranked)]


def count_novel(scope: Scope) -> int:
    return min(scope.count(novel), MOST_NOVEL)


def expire_novel(scope: Scope, kept_seconds: float) -> None:
    scope.delete(novel, novel.c.stored_at < scope.now - kept_seconds)
    scope.delete(novel, novel.c.novelty < novelty_floor(scope))


def add_requests(scope: Scope, records: Mapping[str, Sequence[Any]]) -> None:
    count = len(records["key"])
    scope.insert_columns(requests, {**records, "published": [False] * count, "answered": [False] * count})


def open_requests(scope: Scope, limit: int, past: int = 0) -> list[Request]:
    """The labelling queue, oldest first, starting after the request whose key is `past`."""
    query = _requests(scope).where(requests.c.answered == sql.false(), requests.c.key > past)
    return [Request(*row) for row in scope.rows(query.limit(limit))]


def count_open_requests(scope: Scope) -> int:
    return scope.count(requests, requests.c.answered == sql.false())


def unpublished_requests(scope: Scope, limit: int) -> list[Request]:
    """They stay locked until the transaction ends, so that two replicas do not both publish them."""
    query = _requests(scope).where(requests.c.published == sql.false()).with_for_update(skip_locked=True)
    return [Request(*row) for row in scope.rows(query.limit(limit))]


def mark_published(scope: Scope, keys: Sequence[int]) -> None:
    scope.update(requests, requests.c.key.in_(keys), published=True)


def mark_answered(scope: Scope, id_hashes: Sequence[int]) -> None:
    for some in chunks(id_hashes):
        scope.update(requests, requests.c.id_hash.in_(some), answered=True)


def expire_requests(scope: Scope, kept_seconds: float) -> None:
    scope.delete(requests, requests.c.stored_at < scope.now - kept_seconds)


def _requests(scope: Scope) -> sql.Select[*tuple[Any, ...]]:
    return scope.select(requests, "key", *_KEPT, "probability").order_by(requests.c.key)
