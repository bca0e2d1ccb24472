"""Gives CSV cells the spelling that a JSON message would have. They stay text, so 007 and NA are never changed."""

from collections import Counter
from collections.abc import Callable, Container, Iterator
from typing import TypeVar

import numpy as np
import polars as pl

from filters.errors import InputError
from monitor.sources.tabular import csv_dates, csv_numbers
from monitor.sources.tabular.csv_rows import Block
from monitor.sources.tabular.formulas import is_guarded, unguard
from monitor.sources.tabular.options import DateOrder, DecimalMark, ReadOptions

Choice = TypeVar("Choice", DateOrder, DecimalMark)

SAMPLED_CELLS = 50
_BOOLEANS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
_WHOLE_NUMBER = r"^(-?(?:0|[1-9]\d*))\.0+$"
_UNTIDY = r"^[\s']|\s$|^-?\d+\.0+$|^(?:True|TRUE|False|FALSE)$"
_LOCAL_NUMBER = r"^[-+]?[\d.]+[, '\u00a0\u202f\u2019]\d|^\u2212"


class Cells:
    """Tidies one file's blocks. A column's decimal mark and date order are settled once, and then hold throughout."""

    def __init__(self, name: str, separator: str, options: ReadOptions, reread: Callable[[], Iterator[Block]]) -> None:
        self._name, self._separator, self._options, self._reread = name, separator, options, reread
        self._marks: dict[str, DecimalMark] = {}
        self._file_mark: DecimalMark | None = None
        self._orders: dict[str, DateOrder] = {}

    def tidy(self, block: Block) -> pl.DataFrame:
        """The columns are laid end to end for each step, or a wide table's would each pay for a call to polars."""
        frame, cell = block.cells, pl.first()
        if not frame.height:
            return frame
        names, cells = frame.columns, pl.concat(frame.get_columns(), rechunk=True)

        def in_columns(chosen: Container[str]) -> pl.Series:
            return pl.Series(np.repeat([name in chosen for name in names], frame.height))

        def columns() -> dict[str, pl.Series]:
            return {name: cells.slice(at * frame.height, frame.height).alias(name) for at, name in enumerate(names)}

        is_text = in_columns(self._options.text)
        untidy = cells.str.contains(f"{_UNTIDY}|{_LOCAL_NUMBER}")
        trimmed = pl.when(is_guarded(cell)).then(cell).otherwise(cell.str.strip_chars().replace("", None))
        cells = _amend(cells, untidy & ~is_text, trimmed)

        local_rows = untidy.arg_true().filter(cells.filter(untidy).str.contains(_LOCAL_NUMBER))
        local = {names[place] for place in (local_rows // frame.height).unique()}
        free = {name: column for name, column in columns().items() if name not in self._options.text}
        dated = {name for name, column in free.items() if name in self._orders or _mostly_dates(column)}
        marks = {name: self._decimal_mark(free[name], name in local, block) for name in free if name not in dated}
        for mark in filter(None, set(marks.values())):
            chosen = in_columns({name for name in marks if marks[name] == mark})
            chosen &= untidy | cells.str.contains(".", literal=True) if mark == "comma" else untidy
            cells, untidy = _amend(cells, chosen, csv_numbers.plain_numbers(cell, mark)), untidy | chosen

        respelt = cell.replace(_BOOLEANS).str.replace(_WHOLE_NUMBER, "$1")
        cells = _amend(_amend(cells, untidy & ~is_text, unguard(cell, respelt)), untidy & is_text, unguard(cell, cell))
        tidied = {
            name: self._iso_dates(column, block) if name in dated else column for name, column in columns().items()
        }
        if self._options.time in tidied:
            self._refuse_serial_dates(tidied[self._options.time], block)
        return pl.DataFrame(tidied)

    def _decimal_mark(self, cells: pl.Series, has_local_numbers: bool, block: Block) -> DecimalMark | None:
        """None where the column has no number to respell."""
        if mark := self._marks.get(cells.name):
            return mark
        # Where semicolons separate the fields, 1.234 is as likely to be a thousand as one and a bit.
        marks = ",." if self._separator == ";" or self._options.decimal == "comma" else ","
        if not (
            has_local_numbers or ("." in marks and cells.str.contains(".", literal=True).any())
        ) or not _mostly_numbers(cells):
            return None
        doubtful = csv_numbers.depends_on_mark(cells, marks)
        if not doubtful.any():
            return "point"
        mark = (
            self._options.decimal
            or (self._separator != "," and _winner(csv_numbers.mark_votes(cells)))
            or self._file_mark
            or self._settle_file_mark(block)
        )
        if not mark:
            raise self._refusal(cells, doubtful, block, "reads two ways. Say which with --decimal point or comma")
        self._marks[cells.name] = mark
        return mark

    def _settle_file_mark(self, block: Block) -> DecimalMark | None:
        self._file_mark = self._settle(_file_mark_votes, block)
        return self._file_mark

    def _iso_dates(self, cells: pl.Series, block: Block) -> pl.Series:
        days, clocks = csv_dates.days_and_clocks(cells)
        distinct = _distinct(days)
        order = self._options.dates or self._orders.get(cells.name)
        if not order and (doubtful := next(filter(csv_dates.depends_on_order, distinct), None)):
            order = self._settle(lambda frame: _column_order_votes(frame[cells.name]), block)
            if not order:
                remedy = "reads two ways. Say which with --dates day-first or month-first"
                raise self._refusal(cells, days == doubtful, block, remedy)
        if order:
            self._orders[cells.name] = order
        read = {day: csv_dates.iso_day(day, order or "day-first") for day in distinct}
        strays = (day for day in distinct if not read[day] and csv_dates.depends_on_order(day))
        if not self._options.dates and (stray := next(strays, None)):
            remedy = f"is not {order}, as other dates of the column are. Mend it, or choose with --dates"
            raise self._refusal(cells, days == stray, block, remedy)
        return (days.replace(read) + clocks).fill_null(cells).alias(cells.name)

    def _settle(self, count_votes: Callable[[pl.DataFrame], Counter[Choice]], block: Block) -> Choice | None:
        """By this block if it can tell, and otherwise by the first block of the file that can."""
        later = (_winner(count_votes(other.cells)) for other in self._reread())
        return _winner(count_votes(block.cells)) or next(filter(None, later), None)

    def _refuse_serial_dates(self, cells: pl.Series, block: Block) -> None:
        serial = cells.cast(pl.Float64, strict=False).is_between(*csv_dates.SERIAL_DAYS)
        if serial.any() and serial.all():
            remedy = "looks like a spreadsheet's count of days. Format the column as dates, and save the file again"
            raise self._refusal(cells, serial, block, remedy)

    def _refusal(self, cells: pl.Series, faulty: pl.Series, block: Block, remedy: str) -> InputError:
        row = faulty.arg_true()[0]
        return InputError(f"{self._name}, line {block.lines[row]}, column {cells.name!r}: {cells[row]!r} {remedy}.")


def _amend(cells: pl.Series, chosen: pl.Series, change: pl.Expr) -> pl.Series:
    """Most cells need no change, so only the chosen ones pay for it."""
    if not chosen.any():
        return cells
    rows = chosen.arg_true()
    return cells.clone().scatter(rows, cells.gather(rows).to_frame().select(change).to_series())


def _mostly_dates(cells: pl.Series) -> bool:
    sample = (cells.drop_nulls() if cells.has_nulls() else cells).head(SAMPLED_CELLS).to_list()
    return sum(map(csv_dates.is_local_date, sample)) > len(sample) / 2


def _mostly_numbers(cells: pl.Series) -> bool:
    sample = cells.drop_nulls().head(SAMPLED_CELLS).str.strip_chars()
    return csv_numbers.is_number(sample).sum() >= len(sample) / 2


def _winner(votes: Counter[Choice]) -> Choice | None:
    return max(votes, key=votes.__getitem__, default=None)


def _file_mark_votes(frame: pl.DataFrame) -> Counter[DecimalMark]:
    numeric = (cells.str.strip_chars() for cells in frame if _mostly_numbers(cells))
    return sum(map(csv_numbers.mark_votes, numeric), Counter())


def _column_order_votes(cells: pl.Series) -> Counter[DateOrder]:
    return csv_dates.order_votes(_distinct(csv_dates.days_and_clocks(cells.str.strip_chars())["day"]))


def _distinct(cells: pl.Series) -> list[str]:
    return cells.drop_nulls().unique(maintain_order=True).to_list()
