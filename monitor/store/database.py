"""Opening the store, a folder with SQLite in it or a PostgreSQL database, and its transactions."""

import fcntl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Literal, Self

import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, InterfaceError, InternalError, OperationalError

from filters.errors import InputError
from monitor.store.schema import FORMAT, metadata
from monitor.store.scope import Scope

SQLITE_FILE = "driftgate.sqlite"
MIGRATIONS = "monitor.store:migrations"
WAIT_FOR_WRITER_SECONDS = 120
ABANDONED_TRANSACTION_SECONDS = 60  # a frozen replica must not keep its locks for ever
NOTICING_A_DEAD_SERVER = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
MIGRATION_LOCK = 0x64726966_74676174  # "driftgat"
OUTGROWN_TABLES = """
    SELECT relname FROM pg_class WHERE relname = ANY(:tables) AND pg_table_is_visible(oid)
    AND pg_relation_size(oid) / current_setting('block_size')::int > 2 * relpages
"""

# What passes with time: a database that is down, locked or out of disk.
UNAVAILABLE = (OperationalError, InterfaceError, InternalError, sql.exc.TimeoutError)

Permission = Literal["open", "create", "migrate"]


class Store:
    def __init__(self, location: str, *, clock: Callable[[], float] = time.time, durable: bool = True) -> None:
        """Connects on first use. Unless it is `durable`, a power cut may undo its last transactions."""
        self.clock = clock
        self.folder = None if is_url(location) else Path(location)
        if self.folder and self.folder.is_file():
            raise InputError(f"The state must be a folder or a PostgreSQL URL, but {location} is a file.")
        self._engine = _postgres(location) if self.folder is None else _sqlite(self.folder / SQLITE_FILE, durable)
        self.name = str(self.folder or sql.make_url(location).set(query={}).render_as_string(hide_password=True))
        # SQLite has one writer, and makes the others poll. Threads queue here instead.
        self._turn: AbstractContextManager[Any] = threading.Lock() if self.folder else nullcontext()

    def open(self, may: Permission = "open") -> Self:
        """Check the format. With permission, make a new store, or also bring an older one up to date."""
        found = self.required_format() if may == "open" else self.format()
        if found != FORMAT:
            if found and may != "migrate":
                raise InputError(f"{self.name} has the older format {found}. Run `driftgate store migrate`.")
            self.migrate(FORMAT)
        if may == "migrate":
            self.analyse()
        return self

    def format(self) -> str | None:
        """None where there is no store yet. One from a later release is refused."""
        if self.folder and not (self.folder / SQLITE_FILE).exists():
            return None
        with self._engine.connect() as connection:
            if not sql.inspect(connection).has_table("alembic_version"):
                return None
            found: str | None = connection.scalar(sql.text("SELECT version_num FROM alembic_version"))
        if found and found > FORMAT:
            raise InputError(f"{self.name} has format {found}, and this release reads {FORMAT}. Upgrade driftgate.")
        return found

    def required_format(self) -> str:
        if (found := self.format()) is None:
            raise InputError(f"There is no state in {self.name} yet. `driftgate run` and `replay --state` make it.")
        return found

    def migrate(self, to: str) -> None:
        """Of replicas that start together, one does the work and the others find it done."""
        from alembic.command import upgrade
        from alembic.config import Config

        if self.folder:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.transaction() as connection:
            if self.folder is None:
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", MIGRATIONS)
            upgrade(config, to)

    @contextmanager
    def only_daemon(self) -> Iterator[None]:
        """Keep other daemons out of a folder. The system releases the lock however the process ends."""
        if self.folder is None:
            yield
            return
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.folder / "daemon.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"Another daemon is using {self.folder}. Stop it first; replicas need a PostgreSQL state."
                ) from None
            yield

    def close(self) -> None:
        self._engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def reading(self, model: str) -> Iterator[Scope]:
        with self.snapshot() as connection:
            yield Scope(connection, model, self.clock())

    @contextmanager
    def writing(self, model: str) -> Iterator[Scope]:
        """All of it is stored, or none."""
        with self.transaction() as connection:
            yield Scope(connection, model, self.clock())

    def analyse(self) -> None:
        """Give PostgreSQL statistics of each table that has doubled, which autovacuum may take minutes to reach.

        Without any, it expects a model to own one row in 200, and picks plans that compare every row with every other.
        """
        if self.folder is None:
            with self._engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                for table in connection.scalars(sql.text(OUTGROWN_TABLES), {"tables": list(metadata.tables)}).all():
                    connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {table}")

    def size(self) -> int:
        """Bytes on disk."""
        if self.folder:
            return sum(file.stat().st_size for file in self.folder.glob(f"{SQLITE_FILE}*"))
        with self._engine.connect() as connection:
            return int(connection.execute(sql.text("SELECT pg_database_size(current_database())")).scalar_one())

    @contextmanager
    def transaction(self) -> Iterator[sql.Connection]:
        with self._turn, self._engine.begin() as connection:
            if self.folder:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[sql.Connection]:
        """One consistent view, which blocks no writer."""
        with self._engine.connect() as connection:
            if self.folder:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    def scrub(self) -> bool:
        """Rewrite SQLite's files, in whose free pages and log deleted rows linger. False if a reader keeps the log."""
        with self._turn, self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()


def cause_of(error: Exception) -> str:
    """One line, in the database's own words where they are its, and without the statement."""
    cause = getattr(error, "orig", None) or error
    return f"{type(cause).__name__}: {cause}".splitlines()[0]


def is_url(location: str) -> bool:
    return "://" in location


def _sqlite(file: Path, durable: bool) -> sql.Engine:
    engine = sql.create_engine(
        sql.URL.create("sqlite", database=str(file)),
        # The driver would begin a transaction only at the first write, after the reads that it rests on.
        connect_args={"isolation_level": None, "timeout": WAIT_FOR_WRITER_SECONDS},
        max_overflow=-1,
        hide_parameters=True,
    )

    @sql.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.executescript(
            f"PRAGMA page_size=16384; PRAGMA journal_mode=WAL; PRAGMA synchronous={'FULL' if durable else 'NORMAL'};"
            "PRAGMA journal_size_limit=67108864; PRAGMA cache_size=-8192;"
            "PRAGMA secure_delete=OFF"  # some builds overwrite each freed page; erasing a record rewrites the file
        )

    return engine


def _postgres(location: str) -> sql.Engine:
    try:
        url = sql.make_url(location)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError("The state must be a folder, or a URL such as postgresql://user:password@host:5432/database")
    try:
        engine = sql.create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args=NOTICING_A_DEAD_SERVER | dict(url.query),
            pool_pre_ping=True,
            hide_parameters=True,
        )
    except ImportError:
        raise InputError("A PostgreSQL state needs the `postgres` extra: pip install '.[postgres]'") from None

    @sql.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute(  # unless the server or the URL sets them
            f"SELECT set_config(name, '{ABANDONED_TRANSACTION_SECONDS}s', false) FROM pg_settings WHERE setting = '0' "
            "AND name IN ('idle_in_transaction_session_timeout', 'tcp_user_timeout')"
        )
        connection.commit()

    return engine
