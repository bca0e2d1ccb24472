"""A CSV file as blocks of cells, exactly as they were written."""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np
import polars as pl

from filters.arrays import Integers, Mask
from filters.errors import InputError
from filters.wording import counted
from monitor.sources.tabular.csv_layout import SAMPLED_ROWS, find_layout, split_rows
from monitor.sources.tabular.csv_numbers import is_number
from monitor.sources.tabular.opening import Source, Text, split_suffix
from monitor.sources.tabular.options import ReadOptions

QUOTED_CHARACTERS = 200
_AROUND_A_NAME = '\ufeff" \t'  # after a byte-order mark, a cell's quotes are read as its text
_TOTALS = r"(?i)^\s*(grand total|totals?|sum):?\s*$"


@dataclass
class Block:
    cells: pl.DataFrame  # a broken row keeps its place, with every cell missing
    lines: Integers  # where each row starts in the file
    broken: dict[int, str] = field(default_factory=dict)  # by line
    headers: list[int] = field(default_factory=list)  # the lines at which the header comes again

    def refuse(self, rows: list[int], fault: str) -> None:
        lines = self.lines[rows].tolist()
        self.broken |= {line: f"line {line}: {fault}" for line in lines}
        self.cells = self.cells.select(pl.when(pl.Series(~np.isin(self.lines, lines))).then(pl.all()))

    def drop(self, rows: Mask) -> None:
        if rows.any():
            self.cells, self.lines = self.cells.filter(~rows), self.lines[~rows]


class CsvRows:
    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._text = Text(source, options.encoding)
        self._next_line = 1
        start = self._text.block().removeprefix("\ufeff")
        self._encode(start)
        if "\0" in start[:4]:
            raise self._text.refusal(1)
        usual_separator = "\t" if split_suffix(source.location)[0] == ".tsv" else ","
        self.layout = find_layout(source.name, start, options, usual_separator)
        self._schema = dict.fromkeys(self.layout.names, pl.String)
        above = islice(io.StringIO(start, newline=""), self.layout.header_end)
        self._first_block = start[sum(map(len, above)) :]
        self._next_line += self.layout.header_end

    def __iter__(self) -> Iterator[Block]:
        """At least one block, so that a file with no rows still has columns."""
        text: str | None = self._first_block
        is_first = True
        while text is not None:
            block = self._read_regular(text) or self._read_irregular(text)
            self._drop_repeated_headers(block)
            self._drop_unnamed_columns(block)
            text = self._text.block() or None
            if is_first and _starts_with_units(block.cells):
                block.refuse([0], "this looks like a row of units, not a record. Delete the row")
            if not text and _ends_with_totals(block.cells):
                block.refuse([-1], f"{block.cells[-1, 0]!r} starts a row of totals, not a record. Delete the row")
            is_first = False
            yield block

    def _drop_repeated_headers(self, block: Block) -> None:
        """Files that were joined end to end each bring their own."""
        header = [cell.strip(_AROUND_A_NAME) for cell in self.layout.written]
        if len(header) < 2:  # it could as well be a value
            return
        names = [*header, ""]
        found = _rows_where(block.cells, lambda cells: cells.str.strip_chars(_AROUND_A_NAME).is_in(names))
        for row in np.flatnonzero(found).tolist():
            cells = [(cell or "").strip(_AROUND_A_NAME) for cell in block.cells.row(row)]
            if cells == header:
                block.headers.append(int(block.lines[row]))
            elif sorted(cells) == sorted(header):
                raise InputError(
                    f"{self._text.name}, line {block.lines[row]}: the header comes again, with its columns in another "
                    "order. Give each part as a file of its own."
                )
        block.drop(np.isin(block.lines, block.headers))

    def _drop_unnamed_columns(self, block: Block) -> None:
        """They began empty, so a value in one has most likely been pushed there by a separator inside a cell."""
        kept = set(self.layout.kept)
        if unnamed := [column for column in block.cells if column.name not in kept]:
            strays = np.flatnonzero(~_rows_where(pl.DataFrame(unnamed), _is_blank)).tolist()
            remedy = f"Name the column, or quote cells that hold {self.layout.separator!r}"
            block.cells = pl.DataFrame([column for column in block.cells if column.name in kept])
            block.refuse(strays, f"a value stands in a column that has no name. {remedy}")

    def _encode(self, text: str) -> bytes:
        try:
            return text.encode()
        except UnicodeEncodeError as error:
            raise self._text.refusal(self._next_line + text.count("\n", 0, error.start)) from None

    def _read_regular(self, text: str) -> Block | None:
        """The fast way, for a block in which every line is one full row."""
        content, separator = self._encode(text), self.layout.separator
        if self.layout.padded or (b"\r" in content and content.count(b"\r") != content.count(b"\r\n")):
            return None
        if not separator.isascii() or text.startswith("\ufeff"):  # polars would drop that mark from its cell
            return None
        if b'"' in content and not _is_well_quoted(text, separator):
            return None
        try:
            cells = pl.read_csv(content, has_header=False, separator=separator, schema=self._schema)
        except pl.exceptions.PolarsError:
            return None
        if cells.height != content.count(b"\n") + (not content.endswith(b"\n")):
            return None
        if b'"' in content:
            cells = cells.select(pl.all().replace("", None))
        if cells[:, -1].has_nulls():  # polars pads a short row without a word
            quoted = cells.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0)
            if text.count(separator) - sum(quoted) != cells.height * (cells.width - 1):
                return None
        block = Block(cells, self._next_line + np.arange(cells.height))
        self._next_line += cells.height
        block.drop(_rows_where(cells, _is_blank))
        return block

    def _read_irregular(self, text: str) -> Block:
        """Row by row, reading past the block's end where a quoted cell goes on."""
        block_lines = io.StringIO(text, newline="").readlines()
        further_lines = (self._encode(line).decode() for line in iter(self._text.line, ""))
        separator, width = self.layout.separator, len(self._schema)
        reader = split_rows(chain(block_lines, further_lines), separator, padded=self.layout.padded, strict=True)
        rows, lines, broken = [], [], {}
        while (place := reader.line_num) < len(block_lines):
            line, fault = self._next_line + place, None
            try:
                cells = next(reader)
            except csv.Error:
                if reader.line_num > place + 1:
                    raise InputError(
                        f"{self._text.name}, line {line}: a quote opens a cell and is not closed. "
                        'Close it, and write a quote inside a cell twice ("").'
                    ) from None
                fault = 'a quoted cell does not end at its closing quote. Write a quote inside a cell twice ("")'
            else:
                if not any(map(str.strip, cells)):
                    continue
                if len(cells) < width or any(map(str.strip, cells[width:])):
                    fault = f"{counted(len(cells), 'field')}, but the header has {width}. " + (
                        f"Quote cells that hold {separator!r}" if len(cells) > width else "Complete or delete the row"
                    )
            if fault:
                broken[line] = f"line {line}: {fault}: {block_lines[place].strip()[:QUOTED_CHARACTERS]}"
            rows.append([""] * width if fault else cells[:width])
            lines.append(line)
        self._next_line += reader.line_num
        frame = pl.DataFrame(rows, self._schema, orient="row").select(pl.all().replace("", None))
        return Block(frame, np.array(lines, int), broken)


def _is_well_quoted(text: str, separator: str) -> bool:
    """polars would read `"a "b" c"` as `a b c` without a word."""
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{mark}][^\n{mark}]*)?'
    return bool(pl.Series([text]).str.contains(rf"\A{cell}(?:(?:{mark}|\r?\n){cell})*\z").item())


def _is_blank(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars() == ""


def _rows_where(cells: pl.DataFrame, holds: Callable[[pl.Series], pl.Series]) -> Mask:
    """Those in which it holds of every cell that is not missing. The first column mostly rules all of them out."""
    rows = np.ones(cells.height, bool)
    for column in cells:
        rows &= holds(column).fill_null(True).to_numpy()
        if not rows.any():
            break
    return rows


def _starts_with_units(cells: pl.DataFrame) -> bool:
    """The first row has words above columns of numbers, and nothing else."""
    first = (
        {name: cell for name, cell in zip(cells.columns, cells.row(0), strict=True) if cell} if cells.height > 1 else {}
    )
    if not first or any(is_number(pl.Series(first.values()).str.strip_chars())) or len(set(cells.row(0))) == 1:
        return False
    below = (cells[name].slice(1, SAMPLED_ROWS).drop_nulls().str.strip_chars() for name in first)
    return all(len(column) and is_number(column).all() for column in below)


def _ends_with_totals(cells: pl.DataFrame) -> bool:
    totals = cells.to_series().str.contains(_TOTALS)
    return cells.width > 1 and totals.sum() == 1 and bool(totals[-1]) and None in cells.row(-1)
