"""One model's view of the store, inside one transaction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite

VALUES_PER_QUERY = 10_000  # SQLite takes 32,766 parameters, and PostgreSQL 65,535

Condition = sql.ColumnElement[bool]
Chosen = str | sql.ColumnElement[Any]


@dataclass(frozen=True)
class Scope:
    connection: sql.Connection
    model: str
    now: float

    def select(self, table: sql.Table, *columns: Chosen) -> sql.Select[*tuple[Any, ...]]:
        """This model's rows, with every column unless some are named."""
        build = _select_by_names if all(isinstance(column, str) for column in columns) else _select
        return build(self.model, table, columns)

    def rows(self, query: sql.Executable) -> Sequence[sql.Row[*tuple[Any, ...]]]:
        return self.connection.execute(query).all()

    def value(self, query: sql.Executable) -> Any:
        return self.connection.scalar(query)

    def count(self, table: sql.Table, *conditions: Condition) -> int:
        return int(self.value(self.select(table, sql.func.count()).where(*conditions)))

    def matching(
        self, query: sql.Select[*tuple[Any, ...]], column: sql.ColumnElement[Any], values: Sequence[Any]
    ) -> list[sql.Row[*tuple[Any, ...]]]:
        """The query's rows in which the column has one of any number of values."""
        return [row for some in chunks(values) for row in self.rows(query.where(column.in_(some)))]

    def insert(self, table: sql.Table, **values: Any) -> Any:
        """Add one row, and return the first part of its key."""
        return self.connection.scalar(sql.insert(table).returning(*table.primary_key), values | {"model": self.model})

    def insert_columns(self, table: sql.Table, columns: Mapping[str, Sequence[Any]], on_conflict: str = "") -> int:
        """Add many rows, and return how many went in. They go straight to the driver, which is three times as fast."""
        count, dialect = len(next(iter(columns.values()))), self.connection.dialect
        into = f"INSERT INTO {table.name} (model, {', '.join(columns)})"
        if not count:
            return 0
        if dialect.name == "sqlite":
            statement = f"{into} VALUES (?{', ?' * len(columns)}) {on_conflict}"
            added = 0
            # In chunks, since rows take far more memory as tuples than as columns.
            for some in zip(*map(chunks, [[self.model] * count, *columns.values()]), strict=True):
                added += self.connection.exec_driver_sql(statement, list(zip(*some, strict=True))).rowcount
            return added
        # One statement. Amid a pipeline of many, the server's timeouts would never take a frozen replica's locks away.
        arrays = ", ".join(f"%b::{table.c[name].type.compile(dialect)}[]" for name in columns)
        statement = f"{into} SELECT %s, * FROM unnest({arrays}) {on_conflict}"
        return self.connection.exec_driver_sql(statement, (self.model, *map(list, columns.values()))).rowcount

    def ensure(self, table: sql.Table, **values: Any) -> None:
        """Add the row unless its key is there."""
        self.connection.execute(_upsert(self.connection.dialect.name, table, ()), values | {"model": self.model})

    def put(self, table: sql.Table, **values: Any) -> None:
        """Add the row, or replace these values in the row that has its key."""
        self.connection.execute(
            _upsert(self.connection.dialect.name, table, (*values,)), values | {"model": self.model}
        )

    def update(self, table: sql.Table, *conditions: Condition, **values: Any) -> int:
        changed = sql.update(table).where(table.c.model == self.model, *conditions).values(values)
        return self.connection.execute(changed).rowcount

    def delete(self, table: sql.Table, *conditions: Condition) -> int:
        return self.connection.execute(sql.delete(table).where(table.c.model == self.model, *conditions)).rowcount


def _select(model: str, table: sql.Table, columns: Sequence[Chosen]) -> sql.Select[*tuple[Any, ...]]:
    chosen = [table.c[column] if isinstance(column, str) else column for column in columns]
    return sql.select(*chosen or table.c).where(table.c.model == model)


# To build a statement takes longer than to run it, so those that every batch needs are kept.
_select_by_names = cache(_select)


@cache
def _upsert(dialect: str, table: sql.Table, replaced: tuple[str, ...]) -> sql.Insert:
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    if not replaced:
        return insert.on_conflict_do_nothing()
    new_values = {name: insert.excluded[name] for name in replaced}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=new_values)


def chunks(values: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (values[start : start + VALUES_PER_QUERY] for start in range(0, len(values), VALUES_PER_QUERY))


def storable(text: str) -> str:
    """PostgreSQL's text cannot hold the null character."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")
