"""Stored records as the columns of a table file."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from filters.records import Records
from filters.values import as_word

LARGEST_EXACT = 2**53  # a whole number beyond this would lose digits as a float


def typed(name: str, values: Sequence[Any]) -> pl.Series:
    """Numbers and truth values keep their type, unless the column holds anything else."""
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if kinds == {bool}:
        return pl.Series(name, values, pl.Boolean)
    if kinds and kinds <= {int, float} and all(type(value) is float or abs(value) < LARGEST_EXACT for value in present):
        return pl.Series(name, values, pl.Int64 if kinds == {int} else pl.Float64)
    return pl.Series(name, list(map(as_word, values)), pl.String)


def columns_of(records: Records, names: Sequence[str]) -> list[pl.Series]:
    return [typed(name, list(records.column(name))) for name in names]
