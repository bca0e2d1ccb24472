"""A batch of records as columns. Each column is read once, as numbers, words or instants, by whoever asks first."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count, repeat
from operator import itemgetter, sub
from typing import Annotated, Any, NamedTuple, Self

import msgspec
import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray
from xxhash import xxh3_64_intdigest

from filters.arrays import Floats, Integers, Mask
from filters.values import as_instant, as_number, as_word

Column = Sequence[Any] | pl.Series

_PLAIN_NUMBERS = list[float | None]
_EPOCHS = [
    (list[Annotated[datetime, msgspec.Meta(tz=True)]], datetime(1970, 1, 1, tzinfo=UTC)),
    (list[Annotated[datetime, msgspec.Meta(tz=False)]], datetime(1970, 1, 1)),
]
_RECENT = range(10**9, 10**10)  # epoch seconds from 2001 to 2286, which can be nothing else
_MIXER = np.uint64(0x9E3779B97F4A7C15)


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


class Records:
    """A column that the batch lacks reads as missing in every row."""

    def __init__(self, columns: Mapping[str, Column], size: int) -> None:
        self.columns, self.size = columns, size
        self._numbers: dict[str, Numbers] = {}
        self._instants: dict[str, Numbers] = {}
        self._words: dict[str, Words] = {}

    @classmethod
    def from_rows(cls, rows: Sequence[Mapping[str, Any]], names: Iterable[str] | None = None) -> Self:
        names = dict.fromkeys(name for row in rows for name in row) if names is None else names
        return cls({name: [row.get(name) for row in rows] for name in names}, len(rows))

    @classmethod
    def from_frame(cls, frame: Any) -> Self:
        """From a polars or pandas data frame."""
        if isinstance(frame, pl.DataFrame):
            return cls(frame.to_dict(), frame.height)
        return cls({str(name): _from_pandas(column) for name, column in frame.items()}, len(frame))

    def __len__(self) -> int:
        return self.size

    def column(self, name: str) -> Column:
        return self.columns[name] if name in self.columns else [None] * self.size

    def has_any(self, name: str) -> bool:
        """Whether any row has a value in this column."""
        column = self.column(name)
        if isinstance(column, pl.Series):
            return column.null_count() < self.size
        if isinstance(column, NumberColumn):
            return bool(column.numbers.unreadable.any() or not np.isnan(column.numbers.values).all())
        return bool(column) and (column[0] is not None or column.count(None) < self.size)

    def row(self, row: int) -> dict[str, Any]:
        return {name: column[int(row)] for name, column in self.columns.items()}

    def take(self, rows: Integers) -> "Records":
        places = rows.tolist()
        columns: dict[str, Column] = {
            name: column.gather(rows) if isinstance(column, pl.Series | NumberColumn) else [column[at] for at in places]
            for name, column in self.columns.items()
        }
        return Records(columns, len(places))

    def numbers(self, name: str) -> Numbers:
        if name not in self._numbers:
            self._numbers[name] = read_numbers(self.column(name))
        return self._numbers[name]

    def instants(self, name: str) -> Numbers:
        """Epoch seconds."""
        if name not in self._instants:
            self._instants[name] = _read_instants(self.column(name))
        return self._instants[name]

    def words(self, name: str) -> Words:
        if name not in self._words:
            self._words[name] = _read_words(self.column(name))
        return self._words[name]

    def texts(self, name: str) -> list[str | None]:
        """One word a row: for columns such as ids, in which few values repeat."""
        values = as_list(self.column(name))
        return values if set(map(type, values)) == {str} else list(map(as_word, values))

    def fingerprints(self, numeric: Iterable[str], other: Iterable[str]) -> NDArray[np.uint64]:
        """A hash of the named fields that is equal for equal records, in any batch or process."""
        parts = [_bits(self.numbers(name).values) for name in numeric]
        parts += [self.words(name).each(hash_word, np.uint64) for name in other]
        mixed = np.zeros(self.size, np.uint64)
        for part in parts:
            mixed = (mixed ^ (mixed >> np.uint64(29)) ^ part) * _MIXER
        return mixed ^ (mixed >> np.uint64(32))


def hash_word(word: str | None) -> int:
    return 0 if word is None else xxh3_64_intdigest(word.encode(errors="replace"))


def _bits(values: Floats) -> NDArray[np.uint64]:
    """Equal for equal numbers: zero has two signs, and NaN many forms."""
    return (values + 0.0 if np.isfinite(values).all() else np.nan_to_num(values + 0.0, nan=np.pi)).view(np.uint64)


def as_list(column: Column) -> list[Any]:
    if isinstance(column, pl.Series):
        return column.to_list()
    return column if isinstance(column, list) else list(column)


def _from_pandas(column: Any) -> Column:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    values: list[Any] = column.astype(object).where(column.notna(), None).tolist()
    return values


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


def _read_instants(column: Column) -> Numbers:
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
            return _all_read(np.fromiter(map(timedelta.total_seconds, spans), float, len(values)))
    return _read_each(values, as_instant)


def _read_words(column: Column) -> Words:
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
