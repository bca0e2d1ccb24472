"""How far each source has been read, and what came from it. A stream is a Kafka partition, HTTP or files."""

import math
import secrets
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from filters.verdicts import Finding, Verdicts
from monitor.store.schema import identities, streams
from monitor.store.scope import Scope

HEARTBEAT_SECONDS = 10  # a stream that was not seen for this long has lost its reader
LONGEST_HOLD_SECONDS = 600  # after this, the judge goes on without it


class Totals(msgspec.Struct):
    counts: dict[str, int] = {}  # records, unfit, unreadable, tombstones, expired, unforwarded, bad_labels
    refusals: dict[tuple[str, str], int] = {}  # by assumption and field
    warnings: dict[tuple[str, str], int] = {}
    notes: list[str] = []
    last_record_at: float = 0.0

    @classmethod
    def of(cls, verdicts: Verdicts, more: Iterable[Finding] = ()) -> "Totals":
        totals = cls({"records": verdicts.size, "unfit": int((~verdicts.fit).sum())})
        for finding in [*verdicts.findings, *more]:
            counts, cause = (
                totals.refusals if finding.refuses else totals.warnings,
                (finding.assumption, finding.field or ""),
            )
            counts[cause] = counts.get(cause, 0) + len(finding.rows)
        return totals

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            dict(Counter(self.counts) + Counter(other.counts)),
            dict(Counter(self.refusals) + Counter(other.refusals)),
            dict(Counter(self.warnings) + Counter(other.warnings)),
            list(dict.fromkeys(self.notes + other.notes)),
            max(self.last_record_at, other.last_record_at),
        )

    def __getitem__(self, name: str) -> int:
        return self.counts.get(name, 0)


@dataclass(frozen=True)
class Stream:
    name: str
    generation: str  # the topic's id, which tells a re-created topic from the old one
    position: int  # the next message to read
    end_position: int
    backlog_end: int  # where the topic ended when its reader started
    ordered: bool  # a partition of records, which the judge merges with the others by time
    idle: bool
    clock: float | None
    seen_at: float
    state: bytes | None
    totals: Totals

    @property
    def lag(self) -> int:
        return max(self.end_position - self.position, 0)

    def is_catching_up(self, now: float) -> bool:
        return self.position < self.backlog_end and now - self.seen_at < LONGEST_HOLD_SECONDS

    def holds_judge_at(self, now: float) -> float:
        """The time up to which this stream has delivered everything, as far as is known."""
        unseen = now - self.seen_at
        if not self.ordered or unseen > LONGEST_HOLD_SECONDS or (self.idle and unseen < HEARTBEAT_SECONDS):
            return math.inf
        return -math.inf if self.clock is None else self.clock


def lock(scope: Scope, name: str) -> Stream:
    """The stream, made if it is new, which nobody else can change until the transaction ends."""
    query = scope.select(streams).where(streams.c.name == name).with_for_update()
    if not (rows := scope.rows(query)):
        start = {"generation": "", "position": 0, "end_position": 0, "backlog_end": 0, "seen_at": scope.now}
        scope.ensure(streams, name=name, ordered=False, idle=False, totals=msgspec.msgpack.encode(Totals()), **start)
        rows = scope.rows(query)
    return _stream(rows[0])


def save(scope: Scope, name: str, totals: Totals | None = None, **changes: Any) -> None:
    if totals is not None:
        changes["totals"] = msgspec.msgpack.encode(totals)
    scope.update(streams, streams.c.name == name, seen_at=scope.now, **changes)


def everything(scope: Scope) -> list[Stream]:
    return [_stream(row) for row in scope.rows(scope.select(streams).order_by(streams.c.name))]


def identity(scope: Scope) -> str:
    """The same for every replica that shares this store, and for nobody else."""
    scope.ensure(identities, token=secrets.token_hex(8))
    return str(scope.value(scope.select(identities, "token")))


def _stream(row: Any) -> Stream:
    values = row._asdict() | {"totals": msgspec.msgpack.decode(row.totals, type=Totals)}
    del values["model"]
    return Stream(**values)
