"""A batch of records as columns. Each column is read once, as numbers, words or instants, by whoever asks first."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from filters.arrays import Floats, Integers
from filters.columns import Column, NumberColumn, Numbers, Words, as_list, read_instants, read_numbers, read_words
from filters.values import as_word

_MIXER = np.uint64(0x9E3779B97F4A7C15)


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
            self._instants[name] = read_instants(self.column(name))
        return self._instants[name]

    def words(self, name: str) -> Words:
        if name not in self._words:
            self._words[name] = read_words(self.column(name))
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


def _from_pandas(column: Any) -> Column:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    values: list[Any] = column.astype(object).where(column.notna(), None).tolist()
    return values
