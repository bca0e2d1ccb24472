"""The first format. It stays as it is: `schema.py` moves on, and later migrations lead there."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    _table(
        "streams",
        {"name": Text},
        generation=Text,
        position=BigInteger,
        end_position=BigInteger,
        backlog_end=BigInteger,
        ordered=Boolean,
        idle=Boolean,
        clock=Double,
        seen_at=Double,
        state=LargeBinary,
        totals=LargeBinary,
    )
    _table("identities", {}, token=Text)
    _queue("blocks", first_clock=Double, records=Integer, data=LargeBinary)
    _queue("label_inbox", labels=Integer, data=LargeBinary)
    _table(
        "unfit",
        {"key": BigInteger},
        position=Text,
        reasons=LargeBinary,
        id=Text,
        id_hash=BigInteger,
        time=Double,
        version=Text,
        stored_at=Double,
        content=LargeBinary,
    )
    op.create_index("unfit_by_id", "unfit", ["model", "id_hash"])
    op.create_index("unfit_by_time", "unfit", ["model", "time"])
    _table(
        "unfit_reasons",
        {"assumption": Text, "field": Text, "key": BigInteger},
        narrow=True,
    )
    _table(
        "samples",
        {"key": BigInteger},
        weight=Double,
        fit=Boolean,
        held_until=Double,
        id=Text,
        id_hash=BigInteger,
        time=Double,
        version=Text,
        stored_at=Double,
        content=LargeBinary,
    )
    op.create_index("samples_by_time", "samples", ["model", "time"])
    _table(
        "novel",
        {"fingerprint": BigInteger},
        novelty=Double,
        repeats=BigInteger,
        held_until=Double,
        id=Text,
        id_hash=BigInteger,
        time=Double,
        version=Text,
        stored_at=Double,
        content=LargeBinary,
    )
    op.create_index("novel_by_novelty", "novel", ["model", "novelty"])
    _table(
        "requests",
        {"key": BigInteger},
        probability=Double,
        published=Boolean,
        answered=Boolean,
        sequence=BigInteger,
        standing=Text,
        id=Text,
        id_hash=BigInteger,
        time=Double,
        version=Text,
        stored_at=Double,
        content=LargeBinary,
    )
    op.create_index("requests_by_answered", "requests", ["model", "answered", "key"])
    op.create_index("requests_by_id", "requests", ["model", "id_hash"])
    op.create_index("requests_by_published", "requests", ["model", "published", "key"])
    op.create_index("requests_by_sequence", "requests", ["model", "sequence"])
    op.create_index("requests_by_standing", "requests", ["model", "standing", "key"])
    _table("halves", {"id_hash": BigInteger}, stored_at=Double, data=LargeBinary)
    op.create_index("halves_by_age", "halves", ["model", "stored_at"])
    _table("judges", {}, revision=BigInteger, report=LargeBinary, state=LargeBinary)
    _table("ledger", {"first_sequence": BigInteger}, records=Integer, stored_at=Double, data=LargeBinary)
    _table(
        "ledger_index",
        {"prefix": BigInteger, "first_sequence": BigInteger},
        records=Integer,
        stored_at=Double,
        hashes=LargeBinary,
        offsets=LargeBinary,
    )
    _table(
        "labels",
        {"sequence": BigInteger, "serial": BigInteger},
        narrow=True,
        id=Text,
        labeller=Text,
        label=Text,
        origin=Text,
        stored_at=Double,
    )
    _table(
        "unmatched_labels",
        {"id_hash": BigInteger, "serial": BigInteger},
        narrow=True,
        id=Text,
        labeller=Text,
        label=Text,
        origin=Text,
        stored_at=Double,
    )
    _table("windows", {"number": BigInteger}, stored_at=Double, data=LargeBinary)
    _table("tallies", {"number": BigInteger}, stored_at=Double, data=LargeBinary)
    _queue("alarms", stored_at=Double, data=LargeBinary)
    _queue("traces", baseline=Text, clock=Double, stored_at=Double, data=LargeBinary)
    _queue(
        "examples",
        source=Text,
        key=BigInteger,
        fingerprint=BigInteger,
        novelty=Double,
        repeats=BigInteger,
        outcome=Text,
        label=Text,
        labeller=Text,
        method=Text,
        decided_at=Double,
        entered_in=Integer,
        left_in=Integer,
        id=Text,
        time=Double,
        version=Text,
        content=LargeBinary,
    )
    op.create_index("examples_by_fingerprint", "examples", ["model", "fingerprint", "left_in"])
    op.create_index("examples_by_key", "examples", ["model", "key"])
    op.create_index("examples_by_source", "examples", ["model", "source", "left_in", "number"])
    op.create_index("examples_by_time", "examples", ["model", "time"])
    op.create_index("examples_by_version", "examples", ["model", "entered_in", "left_in", "outcome"])
    _table("truth_versions", {"number": BigInteger}, closed_at=Double, closed_by=Text)
    _queue(
        "tasks",
        purpose=Text,
        key=BigInteger,
        holder=Text,
        leased_until=Double,
        done=Boolean,
        label=Text,
        answered_at=Double,
        agreed=Boolean,
    )
    op.create_index("tasks_by_done", "tasks", ["model", "done", "answered_at"])
    op.create_index("tasks_by_holder", "tasks", ["model", "holder", "answered_at"])
    op.create_index("tasks_by_key", "tasks", ["model", "key"])
    _table("known_answers", {"key": BigInteger}, label=Text, content=LargeBinary)
    _table("groupings", {"shown_by": Text}, data=LargeBinary)


def _table(table: str, keys: dict[str, Any], /, narrow: bool = False, **others: Any) -> None:
    op.create_table(
        table,
        *(Column(name, kind, primary_key=True, autoincrement=False) for name, kind in ({"model": Text} | keys).items()),
        *(Column(name, kind) for name, kind in others.items()),
        sqlite_with_rowid=not narrow,
    )


def _queue(table: str, /, **others: Any) -> None:
    op.create_table(
        table,
        Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        *(Column(name, kind) for name, kind in ({"model": Text} | others).items()),
        sqlite_autoincrement=True,
    )
    op.create_index(f"{table}_by_model", table, ["model", "number"])
