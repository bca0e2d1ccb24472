"""Where each sampled record stands once labels have come for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sql

from monitor.store.kept import KEPT, Kept
from monitor.store.schema import labels, requests
from monitor.store.scope import Scope

# A record is confirmed by a ruling, or by people who agree.
Standing = Literal["unlabelled", "unreviewed", "disputed", "labelled", "confirmed"]


@dataclass(frozen=True)
class Answered(Kept):
    sequence: int | None  # None until the judge has joined a label to it
    standing: Standing


@dataclass(frozen=True)
class Vote:
    labeller: str
    label: str | None
    origin: str
    at: float


def by_key(scope: Scope, key: int) -> Answered | None:
    return next((Answered(*row) for row in scope.rows(_answered(scope).where(requests.c.key == key))), None)


def keys_of(scope: Scope, sequences: Sequence[int]) -> list[int]:
    return [row.key for row in scope.matching(scope.select(requests, "key"), requests.c.sequence, sequences)]


def standing_as(scope: Scope, standing: Standing, limit: int, locked: bool = False) -> list[Answered]:
    """Oldest first. When they are `locked`, those that the judge is changing are left for later."""
    query = _answered(scope).where(requests.c.standing == standing).order_by(requests.c.key).limit(limit)
    return [Answered(*row) for row in scope.rows(query.with_for_update(skip_locked=True) if locked else query)]


def count(scope: Scope, standing: Standing) -> int:
    return scope.count(requests, requests.c.standing == standing)


def set_standing(scope: Scope, keys: Sequence[int], standing: Standing) -> None:
    scope.update(requests, requests.c.key.in_(keys), standing=standing, answered=True)


def joined_votes(scope: Scope, sequences: Sequence[int]) -> list[tuple[int, Vote]]:
    """The labels that the judge has joined, each with its record's sequence, in order of arrival."""
    query = scope.select(labels, "sequence", "labeller", "label", "origin", "stored_at").order_by(labels.c.serial)
    return [(sequence, Vote(*vote)) for sequence, *vote in scope.matching(query, labels.c.sequence, sequences)]


def _answered(scope: Scope) -> sql.Select[*tuple[Any, ...]]:
    return scope.select(requests, "key", *KEPT, "sequence", "standing")
