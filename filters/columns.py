"""One column of raw values, read as numbers, words or instants."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count, repeat
from operator import itemgetter, sub
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from filters.arrays import Floats, Integers, Mask
from filters.values import CALENDAR, as_instant, as_number, as_word

Column = Sequence[Any] | pl.Series

_PLAIN_NUMBERS = list[float | None]
_EPOCHS = [
    (list[Annotated[datetime, msgspec.Meta(tz=True)]], datetime(1970, 1, 1, tzinfo=UTC)),
    (list[Annotated[datetime, msgspec.Meta(tz=False)]], datetime(1970, 1, 1)),
]
_RECENT = range(10**9, 10**10)  # epoch seconds from 2001 to 2286, which can be nothing else


class Numbers(NamedTuple):
    values: Floats  # NaN where missing or unreadable
    unreadable: Mask  # present, but of another type


class NumberColumn(Sequence[Any]):
    """Read as numbers while it was decoded. Few ask how a value was sent, so that is looked up and not kept."""

    def __init__(self, numbers: Numbers, as_sent: Callable[[int], Any]) -> None:
        self.numbers, self._as_sent = numbers, as_sent

    def __len__(self) -> int:
        return len(self.numbers.values)

    def __getitem__(self, row: Any) -> Any:
        return self._as_sent(range(len(self))[row])

    def gather(self, rows: Integers) -> "NumberColumn":
        return NumberColumn(Numbers._make(part[rows] for part in self.numbers), lambda row: self[rows[row]])


class Words(NamedTuple):
    """A column as its distinct values, so that work on text is done once a value and not once a row."""

    codes: Integers  # each row's place in `distinct`
    distinct: list[str | None]  # None is missing; two raw values may share a spelling

    def each(self, function: Callable[[str | None], Any], dtype: DTypeLike) -> NDArray[Any]:
        """The function's value for every row."""
        return np.fromiter(map(function, self.distinct), dtype, len(self.distinct))[self.codes]

    def series(self) -> pl.Series:
        return pl.Series(self.distinct, dtype=pl.String)[self.codes]


def as_list(column: Column) -> list[Any]:
    if isinstance(column, pl.Series):
        return column.to_list()
    return column if isinstance(column, list) else list(column)


def _read_each(column: Column, read: Callable[[Any], float | None]) -> Numbers:
    values = [read(value) for value in as_list(column)]
    return Numbers(np.array(values, float), np.array([value is None for value in values], bool))


def _all_read(values: Floats) -> Numbers:
    return Numbers(values, np.zeros(len(values), bool))


def read_numbers(column: Column) -> Numbers:
    if isinstance(column, NumberColumn):
        return column.numbers
    if not isinstance(column, pl.Series):
        try:
            return _all_read(np.array(msgspec.convert(column, _PLAIN_NUMBERS), float))
        except msgspec.ValidationError:
            return _read_each(column, as_number)
    if not (column.dtype.is_numeric() or column.dtype == pl.String):
        return _read_each(column, as_number)
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count():
        return _read_each(column, as_number)
    return _all_read(numbers.to_numpy())


def read_instants(column: Column) -> Numbers:
    if isinstance(column, pl.Series) and column.dtype in (pl.Datetime, pl.Date):
        return _all_read(column.dt.epoch("us").cast(pl.Float64).to_numpy() / 1e6)
    if len(column) and as_number(column[0]):
        counts = read_numbers(column).values
        for seconds in (counts, counts / 1e3):
            if ((seconds >= _RECENT.start) & (seconds < _RECENT.stop)).all():
                return _all_read(seconds)
    values = as_list(column)
    for kind, epoch in _EPOCHS:
        with suppress(msgspec.ValidationError):
            spans = map(sub, msgspec.convert(values, kind), repeat(epoch))
            seconds = np.fromiter(map(timedelta.total_seconds, spans), float, len(values))
            if ((seconds >= CALENDAR.start) & (seconds < CALENDAR.stop)).all():
                return _all_read(seconds)
    return _read_each(values, as_instant)


def read_words(column: Column) -> Words:
    if isinstance(column, pl.Series) and column.dtype == pl.String:
        known = column.drop_nulls().unique(maintain_order=True)
        codes = column.cast(pl.Enum(known)).to_physical().cast(pl.Int64).fill_null(len(known))
        return Words(codes.to_numpy(), known.to_list() + [None] * column.has_nulls())
    column = as_list(column)
    try:
        words = _distinct(column)
    except TypeError:  # a list or an object among the values
        return _distinct(list(map(as_word, column)))
    if set(map(type, words.distinct)) <= {str, type(None)}:
        return words
    if bool in set(map(type, column)):  # True and 1 are one key to a dict
        return _distinct(list(map(as_word, column)))
    return Words(words.codes, list(map(as_word, words.distinct)))


def _distinct(values: list[Any]) -> Words:
    places: defaultdict[Any, int] = defaultdict(count().__next__)
    codes = itemgetter(*values)(places) if len(values) > 1 else [places[value] for value in values]
    as_bytes = len(places) <= 256  # twice as fast
    return Words(np.array(bytearray(codes) if as_bytes else codes, np.intp), list(places))
