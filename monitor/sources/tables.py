"""The one reader of users' tables: CSV, TSV, JSON lines, a JSON array or Parquet, compressed or not.

CSV has no types, so its columns are text, and `Records` reads each as numbers, words or instants when asked.
A cell therefore means the same whichever rows happen to stand beside it.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from filters.errors import InputError
from monitor.sources.tabular.csv_cells import Cells
from monitor.sources.tabular.csv_layout import refuse_pattern_names
from monitor.sources.tabular.csv_rows import Block, CsvRows
from monitor.sources.tabular.json_rows import JsonRows
from monitor.sources.tabular.opening import Source, open_source
from monitor.sources.tabular.options import DEFAULT_OPTIONS, ReadOptions
from monitor.sources.tabular.writing import write_batches, write_table

__all__ = ["Piece", "ReadOptions", "read_batches", "read_examples", "read_table", "write_batches", "write_table"]

BATCH_ROWS = 8192
SLICE_BYTES = 24 << 20
MOST_SLICE_ROWS = 1 << 18
_EPOCH, _MILLISECOND = datetime(1970, 1, 1), timedelta(milliseconds=1)
_PYTHON_MILLISECONDS = ((datetime.min - _EPOCH) // _MILLISECOND, (datetime.max - _EPOCH) // _MILLISECOND)


class Piece(NamedTuple):
    rows: pl.DataFrame | list[bytes]  # JSON comes as one raw message a record
    done: float | None  # the share of the file that has been read; None for a pipe
    broken: dict[int, str]  # CSV rows that could not be split, by their place in `rows`, where they are all null


def read_table(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> pl.DataFrame:
    """The whole file, or standard input for "-". A broken row is refused."""
    with open_source(path, options.encoding) as source:
        return read_source(source, options)


def read_examples(path: Path, options: ReadOptions) -> pl.DataFrame:
    """A table to learn from, which a header alone is not."""
    with open_source(path, options.encoding) as source:
        frame = read_source(source, options)
    if not frame.height:
        raise InputError(f"{source.name} has no rows.")
    return frame


def read_source(source: Source, options: ReadOptions) -> pl.DataFrame:
    if source.format == "json":
        rows = JsonRows(source, options.encoding)
        frame = rows.as_frame(rows)
        refuse_pattern_names(source.name, frame.columns)
        return frame
    frames = []
    for piece in _frame_pieces(source, options):
        if piece.broken:
            raise InputError(f"{source.name}, {piece.broken[min(piece.broken)]}")
        frames.append(pl.DataFrame(piece.rows))
    return pl.concat(frames, rechunk=True)


def read_batches(path: Path, options: ReadOptions = DEFAULT_OPTIONS, rows: int = BATCH_ROWS) -> Iterator[Piece]:
    """Pieces of 1 to `rows` rows, in memory that does not grow with the file."""
    with open_source(path, options.encoding) as source:
        if source.format == "json":
            pieces = (Piece(messages.raw, source.share_read(), {}) for messages in JsonRows(source, options.encoding))
            yield from _cut(pieces, rows)
        else:
            yield from _cut(_frame_pieces(source, options), rows)


def _csv_pieces(source: Source, options: ReadOptions) -> Iterator[Piece]:
    def reread() -> Iterator[Block]:
        with open_source(source.location, options.encoding) as again:
            yield from CsvRows(again, options)

    rows = CsvRows(source, options)
    cells = Cells(source.name, rows.layout.separator, options, reread)
    for block in rows:
        places = np.searchsorted(block.lines, list(block.broken)).tolist()
        yield Piece(cells.tidy(block), source.share_read(), dict(zip(places, block.broken.values(), strict=True)))


def _parquet_pieces(source: Source) -> Iterator[Piece]:
    """Slice by slice: polars' own streaming reads ahead by hundreds of megabytes."""
    try:
        table = pl.scan_parquet(source.location.resolve(), glob=False, hive_partitioning=False)
        refuse_pattern_names(source.name, table.collect_schema())
        table = table.with_columns((pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String))
        height, read, step = table.select(pl.len()).collect().item(), 0, BATCH_ROWS
        while True:
            frame = table.slice(read, step).collect()
            _refuse_endless_dates(source.name, frame, read)
            read += frame.height
            yield Piece(frame, read / max(height, 1), {})
            if read >= height:
                return
            step = min(ceil(SLICE_BYTES * frame.height / (frame.estimated_size() + 1)), MOST_SLICE_ROWS)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{source.name} is not a whole Parquet file: {str(error).splitlines()[0]}") from None


def _refuse_endless_dates(name: str, frame: pl.DataFrame, first_row: int) -> None:
    """A database's `infinity` is exported as such a date, and polars panics when it hands one to Python."""
    for column in frame.select(pl.selectors.date() | pl.selectors.datetime()):
        outside = ~column.dt.epoch("ms").is_between(*_PYTHON_MILLISECONDS)
        if outside.any():
            raise InputError(
                f"{name}, record {first_row + outside.arg_true()[0] + 1}, column {column.name!r}: "
                "the date is not in the years 1 to 9999. Save it as a missing value."
            )


def _frame_pieces(source: Source, options: ReadOptions) -> Iterator[Piece]:
    return _csv_pieces(source, options) if source.format == "csv" else _parquet_pieces(source)


def _cut(pieces: Iterator[Piece], most: int) -> Iterator[Piece]:
    """Into even parts, since a small remainder would cost nearly as much as a full batch."""
    done_before = 0.0
    for rows, done, broken in pieces:
        edges = np.linspace(0, len(rows), ceil(len(rows) / most) + 1, dtype=int).tolist()
        for start, end in pairwise(edges):
            share = done and done_before + (done - done_before) * end / len(rows)
            yield Piece(rows[start:end], share, {at - start: why for at, why in broken.items() if start <= at < end})
        done_before = done or 0.0
