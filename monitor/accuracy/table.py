"""Rows held as named numpy columns, which are quick in small batches and can be stored as they are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from filters.arrays import Floats, Integers, Mask

Table = dict[str, NDArray[Any]]

SEGMENT = "segment:"  # how the columns of segments begin
FIELD = "field:"  # and those of an extracted object's fields


def height(table: Table) -> int:
    return len(next(iter(table.values()), ()))


def take(table: Table, rows: Integers | Mask | slice) -> Table:
    return {name: column[rows] for name, column in table.items()}


def stack(upper: Table, lower: Table) -> Table:
    """A column that one of the tables lacks is zero in its rows."""
    return {
        name: np.concatenate([part.get(name, np.zeros(height(part), column.dtype)) for part in (upper, lower)])
        for name, column in (upper | lower).items()
    }


def prefixed(table: Table, prefix: str) -> Table:
    return {name.removeprefix(prefix): column for name, column in table.items() if name.startswith(prefix)}


def totals_by(groups: Integers, values: Floats, count: int = 0) -> Floats:
    return np.asarray(np.bincount(groups, values, count), float)


def trailing_mean(values: Floats | Mask, span: int) -> Floats:
    """The mean of each value and those just before it."""
    totals = np.concatenate([[0], np.cumsum(values, dtype=float)])
    ends = np.arange(1, len(totals))
    means: Floats = (totals[1:] - totals[np.maximum(ends - span, 0)]) / np.minimum(ends, span)
    return means
