"""The tables. A change here needs a migration, and a new `FORMAT`.

Instants are epoch seconds: `time` and `clock` are the traffic's own, and `..._at` is the wall clock.
Ids are found by their hash, since an id may be longer than an index allows.
"""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text
from sqlalchemy.schema import SchemaItem
from sqlalchemy.types import TypeEngine

FORMAT = "0001"

metadata = MetaData()


def _key(name: str, kind: type[TypeEngine[Any]] = BigInteger) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _columns(**kinds: type[TypeEngine[Any]]) -> list[Column[Any]]:
    return [Column(name, kind) for name, kind in kinds.items()]


def _table(name: str, *parts: SchemaItem, narrow: bool = False) -> Table:
    """A table whose key starts with the model. SQLite keeps `narrow` rows in the key's own tree."""
    return Table(name, metadata, _key("model", Text), *parts, sqlite_with_rowid=not narrow)


def _queue(name: str, *parts: SchemaItem) -> Table:
    """A table whose rows get rising numbers that are never used again."""
    number = Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
    by_model = Index(f"{name}_by_model", "model", "number")
    return Table(name, metadata, number, Column("model", Text), *parts, by_model, sqlite_autoincrement=True)


def _record_columns() -> list[Column[Any]]:
    return _columns(id=Text, id_hash=BigInteger, time=Double, version=Text, stored_at=Double, content=LargeBinary)


def _label_columns() -> list[Column[Any]]:
    return [_key("serial"), *_columns(id=Text, labeller=Text, label=Text, origin=Text, stored_at=Double)]


# Written by intake, on any replica.

streams = _table(
    "streams",
    _key("name", Text),
    *_columns(generation=Text, position=BigInteger, end_position=BigInteger, backlog_end=BigInteger),
    *_columns(ordered=Boolean, idle=Boolean, clock=Double, seen_at=Double, state=LargeBinary, totals=LargeBinary),
)

identities = _table("identities", *_columns(token=Text))

blocks = _queue("blocks", *_columns(first_clock=Double, records=Integer, data=LargeBinary))

label_inbox = _queue("label_inbox", *_columns(labels=Integer, data=LargeBinary))

unfit = _table(
    "unfit",
    _key("key"),
    *_columns(position=Text, reasons=LargeBinary),
    *_record_columns(),
    Index("unfit_by_id", "model", "id_hash"),
    Index("unfit_by_time", "model", "time"),
)

unfit_reasons = _table("unfit_reasons", _key("assumption", Text), _key("field", Text), _key("key"), narrow=True)

samples = _table(
    "samples",
    _key("key"),
    *_columns(weight=Double, fit=Boolean, held_until=Double),
    *_record_columns(),
    Index("samples_by_time", "model", "time"),
)

novel = _table(
    "novel",
    _key("fingerprint"),
    *_columns(novelty=Double, repeats=BigInteger, held_until=Double),
    *_record_columns(),
    Index("novel_by_novelty", "model", "novelty"),
)

requests = _table(
    "requests",
    _key("key"),
    *_columns(probability=Double, published=Boolean, answered=Boolean, sequence=BigInteger, standing=Text),
    *_record_columns(),
    Index("requests_by_id", "model", "id_hash"),
    Index("requests_by_answered", "model", "answered", "key"),
    Index("requests_by_sequence", "model", "sequence"),
    Index("requests_by_standing", "model", "standing", "key"),
    Index("requests_by_published", "model", "published", "key"),
)

halves = _table(
    "halves",
    _key("id_hash"),
    *_columns(stored_at=Double, data=LargeBinary),
    Index("halves_by_age", "model", "stored_at"),
)

# Written by the judge, under the lock on its model's row in `judges`.

judges = _table("judges", *_columns(revision=BigInteger, report=LargeBinary, state=LargeBinary))

ledger = _table("ledger", _key("first_sequence"), *_columns(records=Integer, stored_at=Double, data=LargeBinary))

ledger_index = _table(
    "ledger_index",
    _key("prefix"),
    _key("first_sequence"),
    *_columns(records=Integer, stored_at=Double, hashes=LargeBinary, offsets=LargeBinary),
)

labels = _table("labels", _key("sequence"), *_label_columns(), narrow=True)

unmatched_labels = _table("unmatched_labels", _key("id_hash"), *_label_columns(), narrow=True)

windows = _table("windows", _key("number"), *_columns(stored_at=Double, data=LargeBinary))

tallies = _table("tallies", _key("number"), *_columns(stored_at=Double, data=LargeBinary))

alarms = _queue("alarms", *_columns(stored_at=Double, data=LargeBinary))

traces = _queue("traces", *_columns(baseline=Text, clock=Double, stored_at=Double, data=LargeBinary))

# Written for people, under the lock on the stream `labelling`. Retention deletes none of their answers.

examples = _queue(
    "examples",
    *_columns(source=Text, key=BigInteger, fingerprint=BigInteger, novelty=Double, repeats=BigInteger),
    *_columns(outcome=Text, label=Text, labeller=Text, method=Text, decided_at=Double),
    *_columns(entered_in=Integer, left_in=Integer, id=Text, time=Double, version=Text, content=LargeBinary),
    Index("examples_by_key", "model", "key"),
    Index("examples_by_fingerprint", "model", "fingerprint", "left_in"),
    Index("examples_by_source", "model", "source", "left_in", "number"),
    Index("examples_by_time", "model", "time"),
    Index("examples_by_version", "model", "entered_in", "left_in", "outcome"),
)

truth_versions = _table("truth_versions", _key("number"), *_columns(closed_at=Double, closed_by=Text))

tasks = _queue(
    "tasks",
    *_columns(purpose=Text, key=BigInteger, holder=Text, leased_until=Double, done=Boolean),
    *_columns(label=Text, answered_at=Double, agreed=Boolean),
    Index("tasks_by_key", "model", "key"),
    Index("tasks_by_done", "model", "done", "answered_at"),
    Index("tasks_by_holder", "model", "holder", "answered_at"),
)

known_answers = _table("known_answers", _key("key"), *_columns(label=Text, content=LargeBinary))

groupings = _table("groupings", _key("shown_by", Text), *_columns(data=LargeBinary))
