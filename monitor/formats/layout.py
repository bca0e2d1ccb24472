"""Where each column lies in a nested record."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import polars as pl

from filters.columns import Column, as_list
from filters.records import Records
from monitor.formats.json_text import shown

Path = tuple[str, ...]


def steps(path: str) -> Path:
    """`outputs[0].label` and `outputs.0.label` are the same path, and `$` is the whole."""
    return tuple(filter(None, re.split(r"[.\[\]]", path.removeprefix("$"))))


def at(document: Any, path: Path) -> Any:
    for step in path:
        document = _child(document, step)
    return document


class Layout:
    """A column is looked for at its path, or else at its own name read as one, and then under that name as it is."""

    def __init__(self, columns: Iterable[str], paths: Mapping[str, str]) -> None:
        self.paths = {name: steps(paths.get(name, name)) or (name,) for name in columns}
        self.moved = [name for name, path in self.paths.items() if path != (name,)]
        self.width = max(len(self.paths), 1)

    def read(self, rows: Sequence[dict[str, Any]]) -> dict[str, Column]:
        return self._read(self.paths, lambda key: [row.get(key) for row in rows])

    def complete(self, table: Records) -> Records:
        nested = {
            name: path for name, path in self.paths.items() if name not in table.columns and path[0] in table.columns
        }
        return Records({**table.columns, **self._read(nested, lambda key: unpacked(table.column(key)))}, len(table))

    @staticmethod
    def _read(paths: Mapping[str, Path], top: Callable[[str], list[Any]]) -> dict[str, Column]:
        levels: dict[Path, list[Any]] = {}  # shared by the columns that lie in the same object
        columns: dict[str, Column] = {}
        for name, path in paths.items():
            for depth, step in enumerate(path):
                if path[: depth + 1] not in levels:
                    levels[path[: depth + 1]] = _children(levels[path[:depth]], step) if depth else top(step)
            columns[name] = values = levels[path]
            if path != (name,) and None in values:
                columns[name] = [
                    flat if value is None else value for value, flat in zip(values, top(name), strict=True)
                ]
        return columns


def unpacked(column: Column) -> list[Any]:
    """A table's cells, in which objects and lists may stand as JSON text."""
    return [
        shown(value.encode()) if isinstance(value, str) and value.startswith(("{", "[")) else value
        for value in as_list(column)
    ]


def flattened(table: Records, whole: Iterable[str | None]) -> Records:
    """With a column `a.b` for each field of a column `a` of objects, but for those that must stay `whole`."""
    columns: dict[str, Column] = {}
    for name, column in table.columns.items():
        first = unpacked(column.drop_nulls()[:1] if isinstance(column, pl.Series) else [*islice(column, 1)])
        objects = unpacked(column) if name not in whole and first and isinstance(first[0], dict | None) else []
        if {*map(type, objects)} - {type(None)} == {dict}:
            inner = Records.from_rows(
                [{f"{name}.{key}": value for key, value in (row or {}).items()} for row in objects]
            )
            columns |= flattened(inner, whole).columns
        else:
            columns[name] = column
    return Records(columns, len(table))


def _children(parents: list[Any], step: str) -> list[Any]:
    return [parent.get(step) if type(parent) is dict else _child(parent, step) for parent in parents]


def _child(parent: Any, step: str) -> Any:
    if isinstance(parent, dict):
        return parent.get(step)
    if isinstance(parent, list) and step.isascii() and step.isdecimal() and int(step) < len(parent):
        return parent[int(step)]
    return None
