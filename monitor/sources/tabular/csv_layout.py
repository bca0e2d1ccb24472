"""Which separator a CSV file uses, and which of its first lines is the header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from filters.errors import InputError
from monitor.sources.tabular.formulas import unguard_name
from monitor.sources.tabular.opening import LONGEST_ROW, MOST_COLUMNS
from monitor.sources.tabular.options import ReadOptions

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = "\t;,|"  # a tie goes to the first: every row of "1,5;2,5" splits evenly at commas too
SAMPLED_ROWS = 200
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[\r\n]')
_WORD_BREAKS = re.compile(r"[\s_-]+")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_NEVER_A_NAME = re.compile(r"-?\d+[.,]\d+|\d+[-/.]\d+[-/.]\d+[T ]\d.*")

csv.field_size_limit(LONGEST_ROW)


class _Row(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """Data frames are saved with a first column that has no name."""
        return sum(map(bool, self.cells)) + (not self.cells[0] and all(self.cells[1:]))

    @property
    def has_numbers(self) -> bool:
        return any(map(_NUMBER.fullmatch, self.cells))


@dataclass(frozen=True)
class Layout:
    separator: str
    padded: bool  # a space follows each separator
    header_start: int  # the header's first line, and its last
    header_end: int
    written: list[str]  # the header's cells
    names: list[str]  # one for each field of a row
    kept: list[str]  # without the columns that have neither name nor values


def split_rows(lines: Iterable[str], separator: str, *, padded: bool, strict: bool) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=strict)


def find_layout(name: str, start: str, options: ReadOptions, usual_separator: str) -> Layout:
    hint = _EXCEL_HINT.match(start)
    given = options.separator or (hint and hint[1])
    samples = {
        separator: _sample(start, separator, options.header_line or 1 + bool(hint)) for separator in given or SEPARATORS
    }
    separator = max(samples, key=lambda candidate: _evenness(samples[candidate], options))
    if not given and not _evenness(samples[separator], options):
        separator = usual_separator
    if not (rows := samples[separator]):
        below = f" from line {options.header_line} on" if options.header_line else ""
        raise InputError(f"{name} is empty{below}: it has no header and no rows.")
    header = rows[0] if options.header_line else _find_header(name, rows, options)
    names = _names(name, header, options)
    body = [row.cells for row in rows if row.first_line > header.last_line]
    used = {place for cells in (header.cells, *body) for place, cell in enumerate(cells) if cell}
    line = next(islice(io.StringIO(start, newline=""), header.first_line - 1, None))
    padded = 0 < line.count(f"{separator} ") >= len(names) - 1
    kept = [column for place, column in enumerate(names) if place in used]
    return Layout(separator, padded, header.first_line, header.last_line, header.cells, names, kept)


def refuse_pattern_names(where: str, names: Iterable[str]) -> None:
    """polars takes such a name for a regular expression that selects columns."""
    for name in names:
        if name.startswith("^") and name.endswith("$"):
            raise InputError(f"{where}: a column's name may not start with ^ and end with $. Rename {name!r}.")


def _folded(name: str) -> str:
    """People retype `set_aside` as `Set aside`."""
    return _WORD_BREAKS.sub("_", name.casefold())


def _sample(start: str, separator: str, first_line: int) -> list[_Row]:
    reader = split_rows(io.StringIO(start, newline=""), separator, padded=True, strict=False)
    rows, line = list[_Row](), 1
    with suppress(csv.Error):
        for cells in reader:
            if line >= first_line and any(stripped := [cell.strip() for cell in cells]):
                rows.append(_Row(line, reader.line_num, stripped))
            if len(rows) == SAMPLED_ROWS:
                break
            line = reader.line_num + 1
    return rows


def _usual_width(rows: list[_Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _evenness(rows: list[_Row], options: ReadOptions) -> float:
    """The share of rows that split into the usual number of fields, or 0 if that is one."""
    width = _usual_width(rows)
    if width < 2 or (len(rows[0].cells) == 1 and (options.header_line or rows[0].cells[0] in options.names)):
        return 0.0
    return sum(len(row.cells) == width for row in rows) / len(rows)


def _find_header(name: str, rows: list[_Row], options: ReadOptions) -> _Row:
    expected = set(map(_folded, options.names))
    matches = [len(expected.intersection(map(_folded, row.cells))) for row in rows]
    if max(matches) > len(expected) / 2:
        return rows[matches.index(max(matches))]
    # Titles and export details fill fewer cells than the header does.
    width = _usual_width(rows)
    fullest = max(row.filled for row in rows if len(row.cells) == width)
    place = next(place for place, row in enumerate(rows) if row.filled >= fullest)
    header, above = rows[place], rows[max(place - 1, 0)]
    if header.has_numbers and not above.has_numbers and above.filled > fullest / 2:
        header = above  # it lacks a name or two
    if value := next(filter(_NEVER_A_NAME.fullmatch, header.cells), None):
        raise InputError(
            f"{name}, line {header.first_line}: {value!r} looks like a value, not a column's name. "
            "Add a header, or give its line with --header-line."
        )
    return header


def _names(name: str, header: _Row, options: ReadOptions) -> list[str]:
    where = f"{name}, line {header.first_line}"
    if len(header.cells) > MOST_COLUMNS:
        raise InputError(f"{where}: the header has {len(header.cells):,} columns, and the limit is {MOST_COLUMNS:,}.")
    written = [unguard_name(cell) or f"column_{number}" for number, cell in enumerate(header.cells, 1)]
    expected = set(options.names)
    absent = {_folded(known): known for known in sorted(expected.difference(written))}
    names = [column if column in expected else absent.get(_folded(column), column) for column in written]
    refuse_pattern_names(where, names)
    for column, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"{where}: {count} columns are named {column!r}. Rename them, or give the header's line with "
                "--header-line if this is not it."
            )
    return names
