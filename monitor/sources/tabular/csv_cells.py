"""Gives CSV cells the spelling that a JSON message would have. They stay text, so 007 and NA are never changed."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeVar

import polars as pl

from filters.errors import InputError
from monitor.sources.tabular import csv_dates, csv_numbers
from monitor.sources.tabular.csv_rows import Block
from monitor.sources.tabular.formulas import GUARD, is_guarded, unguard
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
        return pl.DataFrame([self._tidy_column(cells, block) for cells in block.cells])

    def _tidy_column(self, written: pl.Series, block: Block) -> pl.Series:
        column = pl.first()
        if written.name in self._options.text:
            return _amend(written, written.str.starts_with(GUARD), unguard(column, column))
        untidy = written.str.contains(f"{_UNTIDY}|{_LOCAL_NUMBER}")
        trimmed = pl.when(is_guarded(column)).then(column).otherwise(column.str.strip_chars().replace("", None))
        cells = _amend(written, untidy, trimmed)
        if cells.name in self._orders or _mostly_dates(cells):
            cells = self._iso_dates(cells, block)
        elif mark := self._decimal_mark(cells, untidy, block):
            untidy |= cells.str.contains(".", literal=True) & (mark == "comma")
            cells = _amend(cells, untidy, csv_numbers.plain_numbers(column, mark))
        cells = _amend(cells, untidy, unguard(column, column.replace(_BOOLEANS).str.replace(_WHOLE_NUMBER, "$1")))
        if cells.name == self._options.time:
            self._refuse_serial_dates(cells, block)
        return cells

    def _decimal_mark(self, cells: pl.Series, untidy: pl.Series, block: Block) -> DecimalMark | None:
        """None where the column has no number to respell."""
        if mark := self._marks.get(cells.name):
            return mark
        # Where semicolons separate the fields, 1.234 is as likely to be a thousand as one and a bit.
        marks = ",." if self._separator == ";" or self._options.decimal == "comma" else ","
        if not (("." in marks or cells.filter(untidy).str.contains(_LOCAL_NUMBER).any()) and _mostly_numbers(cells)):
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
        distinct = cells.drop_nulls().unique(maintain_order=True).to_list()
        order = self._options.dates or self._orders.get(cells.name)
        if not order and (doubtful := next(filter(csv_dates.depends_on_order, distinct), None)):
            order = self._settle(lambda frame: _column_order_votes(frame[cells.name]), block)
            if not order:
                remedy = "reads two ways. Say which with --dates day-first or month-first"
                raise self._refusal(cells, cells == doubtful, block, remedy)
        if order:
            self._orders[cells.name] = order
        dates = [csv_dates.iso_date(cell, order or "day-first") for cell in distinct]
        if not self._options.dates:
            unread = (cell for cell, date in zip(distinct, dates, strict=True) if cell == date)
            if stray := next(filter(csv_dates.depends_on_order, unread), None):
                remedy = f"is not {order}, as other dates of the column are. Mend it, or choose with --dates"
                raise self._refusal(cells, cells == stray, block, remedy)
        return cells.replace(distinct, dates)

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
    sample = cells.drop_nulls().head(SAMPLED_CELLS).to_list()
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
    return csv_dates.order_votes(cells.drop_nulls().str.strip_chars().unique(maintain_order=True).to_list())
