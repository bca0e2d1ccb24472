"""Backups. One is a SQLite file whichever kind of store it came from, so they also move a store between the kinds."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sql

from filters.errors import InputError
from monitor.store.database import SQLITE_FILE, Store
from monitor.store.schema import identities, metadata

ROWS_AT_ONCE = 500
# A copy is another store, and must not pass for a replica of the first.
NOT_COPIED = ("alembic_version", identities.name)


def back_up(store: Store, file: Path) -> int:
    """The store as it is at one moment, in its own format, while daemons go on. Returns how many rows there are."""
    if file.exists():
        raise InputError(f"{file} exists already. Choose another name.")
    found = store.required_format()
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".driftgate-", dir=file.parent) as scratch:
        with Store(scratch) as copy:
            copy.migrate(found)
            layout = sql.MetaData()
            with copy.snapshot() as connection:
                layout.reflect(connection)
            rows = _copy(store, copy, layout)
        draft = Path(scratch, SQLITE_FILE)
        draft.chmod(0o600)
        draft.replace(file)
    return rows


def restore(file: Path, store: Store) -> int:
    """Fill an empty store, wholly or not at all. Returns how many rows there are."""
    with TemporaryDirectory(prefix="driftgate-") as scratch, store.only_daemon():
        shutil.copyfile(file, Path(scratch, SQLITE_FILE))  # an older backup is migrated, and should stay as it is
        with Store(scratch) as backup:
            backup.name = str(file)
            if not _is_whole(backup):
                raise InputError(f"{file} is not a backup of driftgate's, or it is damaged.")
            return _copy(backup.open("migrate"), store.open("migrate"), metadata)


def _is_whole(backup: Store) -> bool:
    try:
        with backup.snapshot() as connection:
            return connection.scalar(sql.text("PRAGMA quick_check")) == "ok" and backup.format() is not None
    except sql.exc.DatabaseError:
        return False


def _copy(source: Store, target: Store, layout: sql.MetaData) -> int:
    rows = 0
    with source.snapshot() as reading, target.transaction() as writing:
        for table in (table for name, table in layout.tables.items() if name not in NOT_COPIED):
            if writing.scalar(sql.select(table.c.model).limit(1)) is not None:
                raise InputError(f"{target.name} is not empty. Restore into a new folder or database, with --state.")
            for some in reading.execute(sql.select(table).execution_options(yield_per=ROWS_AT_ONCE)).partitions():
                writing.execute(sql.insert(table), [row._asdict() for row in some])
                rows += len(some)
            if table.primary_key.columns.keys() == ["number"] and (last := _last_number(reading, table)):
                _go_on_from(writing, table, last)
    return rows


def _last_number(connection: sql.Connection, queue: sql.Table) -> int | None:
    """The highest that a row has ever had. Records' keys are made from those of blocks that are long gone."""
    if connection.dialect.name == "sqlite":
        query = "SELECT seq FROM sqlite_sequence WHERE name = :queue"
    else:
        query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:queue, 'number'))"
    last: int | None = connection.scalar(sql.text(query), {"queue": queue.name})
    return last


def _go_on_from(connection: sql.Connection, queue: sql.Table, last: int) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(sql.insert(queue).values(number=last + 1))
        connection.execute(sql.delete(queue).where(queue.c.number == last + 1))
    else:
        connection.execute(sql.select(sql.func.setval(sql.func.pg_get_serial_sequence(queue.name, "number"), last)))
