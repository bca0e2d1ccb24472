"""Whole records that people will look at: a random sample, the most novel, and those picked for labelling."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql

from monitor.ids import hash_id
from monitor.store.schema import examples, groupings, novel, requests, samples
from monitor.store.scope import Condition, Scope, chunks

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


KEPT = ("id", "time", "version", "content")


def add_samples(scope: Scope, records: Mapping[str, Sequence[Any]]) -> None:
    scope.insert_columns(samples, records)


def sampled(
    scope: Scope,
    since: float | None = None,
    until: float | None = None,
    limit: int | None = None,
    skip: int = 0,
    version: str | None = None,
) -> list[Sample]:
    """Oldest first."""
    query = scope.select(samples, "key", *KEPT, "weight", "fit").order_by(samples.c.key).offset(skip).limit(limit)
    query = query if since is None else query.where(samples.c.time >= since)
    query = query if version is None else query.where(samples.c.version == version)
    return [Sample(*row) for row in scope.rows(query if until is None else query.where(samples.c.time <= until))]


def latest_samples(scope: Scope, limit: int) -> list[Sample]:
    query = scope.select(samples, "key", *KEPT, "weight", "fit").order_by(samples.c.key.desc()).limit(limit)
    return [Sample(*row) for row in scope.rows(query)]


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


def most_novel(scope: Scope, between: tuple[float, float] | None = None, limit: int = MOST_NOVEL) -> list[Novel]:
    """The pool: the strangest records that nobody has decided about, perhaps only those seen between two times."""
    query = _pool(scope) if between is None else _pool(scope).where(novel.c.time.between(*between))
    return [Novel(*row) for row in scope.rows(query.order_by(novel.c.novelty.desc(), novel.c.fingerprint).limit(limit))]


def novel_by_key(scope: Scope, keys: Sequence[int]) -> dict[int, Novel]:
    return {row.fingerprint: Novel(*row) for row in scope.matching(_pool(scope), novel.c.fingerprint, keys)}


def novel_by_id(scope: Scope, ids: Sequence[str]) -> list[Novel]:
    return [Novel(*row) for row in scope.matching(_pool(scope), novel.c.id, ids)]


def novel_repeats(scope: Scope) -> dict[int, int]:
    """How often each undecided record has come, by its key."""
    query = scope.select(novel, "fingerprint", "repeats").where(~_is_decided())
    return {row.fingerprint: row.repeats for row in scope.rows(query)}


def count_novel(scope: Scope) -> int:
    return min(scope.count(novel, ~_is_decided()), MOST_NOVEL)


def hold_novel(scope: Scope, keys: Sequence[int], seconds: float) -> None:
    """Spare records that are out for labelling. They are locked in the order in which intake locks them."""
    for some in chunks(sorted(keys)):
        chosen = novel.c.fingerprint.in_(some)
        scope.rows(scope.select(novel, "fingerprint").where(chosen).order_by(novel.c.fingerprint).with_for_update())
        is_longer = sql.func.coalesce(novel.c.held_until, 0) < scope.now + seconds
        scope.update(novel, chosen, is_longer, held_until=scope.now + seconds)


def restore_novel(scope: Scope, records: Sequence[Novel]) -> None:
    for record in sorted(records, key=lambda record: record.key):
        columns = {name: getattr(record, name) for name in (*KEPT, "novelty", "repeats")}
        scope.ensure(novel, fingerprint=record.key, id_hash=hash_id(record.id or ""), stored_at=scope.now, **columns)


def expire_novel(scope: Scope, kept_seconds: float) -> None:
    free = sql.func.coalesce(novel.c.held_until, 0) < scope.now
    scope.delete(novel, _is_decided() | (free & (novel.c.stored_at < scope.now - kept_seconds)))
    scope.delete(novel, free, novel.c.novelty < novelty_floor(scope))


def grouping(scope: Scope, shown_by: str) -> bytes | None:
    data: bytes | None = scope.value(scope.select(groupings, "data").where(groupings.c.shown_by == shown_by))
    return data


def save_grouping(scope: Scope, shown_by: str, data: bytes) -> None:
    scope.put(groupings, shown_by=shown_by, data=data)


def add_requests(scope: Scope, records: Mapping[str, Sequence[Any]]) -> None:
    count = len(records["key"])
    fresh: dict[str, list[Any]] = {"published": [False] * count, "answered": [False] * count}
    scope.insert_columns(requests, {**records, **fresh, "standing": ["unlabelled"] * count})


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


def mark_answered(scope: Scope, id_hashes: Sequence[int], sequences: Sequence[int]) -> None:
    """Tie each request to the record that a label was joined to, unless a repeated id leaves that in doubt."""
    namesakes, ties = defaultdict(list), {}
    query = scope.select(requests, "key", "id_hash", "sequence")
    for request in scope.matching(query, requests.c.id_hash, list(set(id_hashes))):
        namesakes[request.id_hash].append(request)
    for id_hash, sequence in zip(id_hashes, sequences, strict=True):
        tied = [request for request in namesakes[id_hash] if request.sequence == sequence]
        candidates = tied or [request for request in namesakes[id_hash] if request.sequence is None]
        if len(candidates) == 1:
            ties[candidates[0].key] = sequence
    for some in chunks(id_hashes):
        scope.update(requests, requests.c.id_hash.in_(some), answered=True)
    if ties:
        tie = sql.update(requests).where(requests.c.model == scope.model, requests.c.key == sql.bindparam("request"))
        pairs = [{"request": key, "record": sequence} for key, sequence in ties.items()]
        scope.connection.execute(tie.values(sequence=sql.bindparam("record"), standing="unreviewed"), pairs)


def expire_requests(scope: Scope, kept_seconds: float) -> None:
    """A record that has a label is ground truth, or may become it, and stays."""
    scope.delete(requests, requests.c.standing == "unlabelled", requests.c.stored_at < scope.now - kept_seconds)


def _pool(scope: Scope) -> sql.Select[*tuple[Any, ...]]:
    return scope.select(novel, "fingerprint", *KEPT, "novelty", "repeats").where(~_is_decided())


def _is_decided() -> Condition:
    same = (examples.c.model == novel.c.model) & (examples.c.fingerprint == novel.c.fingerprint)
    return sql.exists().where(same, examples.c.left_in.is_(None))


def _requests(scope: Scope) -> sql.Select[*tuple[Any, ...]]:
    return scope.select(requests, "key", *KEPT, "probability").order_by(requests.c.key)
