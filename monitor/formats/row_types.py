"""A type for a message's objects, made from the paths of a model's columns, for msgspec to decode by."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import iadd
from typing import Any, Literal

import msgspec

from filters.columns import Column
from monitor.formats.layout import Layout, Path

Row = msgspec.Struct
Typed = tuple[Any, Any]  # an attribute's type and its default

ANYTHING: Typed = Any, None
NUMBER: Typed = float | str | None, math.nan
NOTHING: Typed = None, None


class RowType:
    """The type of one object of a message. Any text may be a key but not an attribute, so attributes are numbered."""

    def __init__(self, paths: Mapping[str, Path], types: Mapping[str, Typed], absent: Sequence[str] = ()) -> None:
        """`paths` lead from this object to each column. A message that has one of the `absent` keys does not fit."""
        by_key: dict[str, dict[str, Path]] = {}
        for name, path in paths.items():
            by_key.setdefault(path[0], {})[name] = path[1:]
        # What each key holds: an object, or the column of this name.
        self._parts = [RowType(within, types) if any(within.values()) else min(within) for within in by_key.values()]
        typed = [
            types.get(part, ANYTHING) if isinstance(part, str) else (part.type, part.type()) for part in self._parts
        ]
        keys = {f"key_{place}": key for place, key in enumerate([*by_key, *absent])}
        typed += [NOTHING] * len(absent)
        fields = [(attribute, kind, default) for attribute, (kind, default) in zip(keys, typed, strict=True)]
        self.type: type[Row] = msgspec.defstruct("Row", fields, rename=keys, frozen=True, gc=False)

    def attributes(self) -> Iterator[tuple[str, str]]:
        """Each column with its dotted attribute."""
        for attribute, part in zip(self.type.__struct_fields__, self._parts, strict=False):
            if isinstance(part, str):
                yield part, attribute
            else:
                yield from ((name, f"{attribute}.{within}") for name, within in part.attributes())

    def columns(self, rows: list[Row]) -> Iterator[tuple[str, list[Any]]]:
        """Slicing one list of all cells is twice as fast as reading attributes."""
        cells: list[Any] = reduce(iadd, map(msgspec.structs.astuple, rows), [])
        for place, part in enumerate(self._parts):
            column = cells[place :: len(cells) // len(rows)]
            yield from [(part, column)] if isinstance(part, str) else part.columns(column)

    def holding(self, one_row: Mapping[str, Column]) -> Row:
        return self.type(
            *(one_row[part][0] if isinstance(part, str) else part.holding(one_row) for part in self._parts)
        )


def one_of(values: Sequence[str]) -> Typed:
    """Categories may be sent as numbers too."""
    literal: Any = Literal
    return literal[tuple(values)] | int | float | bool | None, None


def has_type(layout: Layout) -> bool:
    """Not where a path may lead through a list or ends within another, nor a key that JSON must escape."""
    paths = [*layout.paths.values(), *((name,) for name in layout.moved)]
    objects = {path[:depth] for path in paths for depth in range(1, len(path))}
    return (
        len({*paths} - objects) == len(paths)
        and not any(step.isdecimal() for path in paths for step in path[1:])
        and not any(re.search(r'["\\\x00-\x1f]', step) for path in paths for step in path)
    )
