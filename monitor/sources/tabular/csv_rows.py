"""A CSV file as blocks of cells, exactly as they were written."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np
import polars as pl

from filters.arrays import Integers
from filters.errors import InputError
from monitor.sources.tabular.csv_layout import SAMPLED_ROWS, find_layout, split_rows
from monitor.sources.tabular.csv_numbers import is_number
from monitor.sources.tabular.opening import Source, Text, split_suffix
from monitor.sources.tabular.options import ReadOptions

QUOTED_CHARACTERS = 200
_TOTALS = r"(?i)^\s*(grand total|totals?|sum):?\s*$"


@dataclass
class Block:
    cells: pl.DataFrame  # a broken row keeps its place, with every cell missing
    lines: Integers  # where each row starts in the file
    broken: dict[int, str] = field(default_factory=dict)  # by line

    def refuse(self, row: int, fault: str) -> None:
        line = int(self.lines[row])
        self.broken[line] = f"line {line}: {fault}"
        self.cells = self.cells.select(pl.when(pl.Series(self.lines != line)).then(pl.all()))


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
            block.cells = block.cells.select(pl.selectors.by_name(self.layout.kept))
            text = self._text.block() or None
            if is_first and _starts_with_units(block.cells):
                block.refuse(0, "this looks like a row of units, not a record. Delete the row")
            if not text and _ends_with_totals(block.cells):
                block.refuse(-1, f"{block.cells[-1, 0]!r} starts a row of totals, not a record. Delete the row")
            is_first = False
            yield block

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
        lines = self._next_line + np.arange(cells.height)
        self._next_line += cells.height
        if not all(column.has_nulls() for column in cells):
            return Block(cells, lines)
        filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        return Block(cells.filter(filled), lines[filled.to_numpy()])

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
                    fault = f"{len(cells)} fields, but the header has {width}. " + (
                        f"Quote cells that hold {separator!r}" if len(cells) > width else "Complete or delete the row"
                    )
            if fault:
                broken[line] = f"line {line}: {fault}: {block_lines[place].strip()[:QUOTED_CHARACTERS]}"
            rows.append([""] * width if fault else cells[:width])
            lines.append(line)
        self._next_line += reader.line_num
        frame = pl.DataFrame(rows, self._schema, orient="row").select(pl.all().replace("", None))
        return Block(frame, np.array(lines, int), broken)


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
