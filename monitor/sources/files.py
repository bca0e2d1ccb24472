"""A table file as a source of records or labels."""

from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from monitor.config import ModelSettings
from monitor.formats.decoded import Decoded, Decoder, Messages
from monitor.formats.frames import decode_frame
from monitor.formats.pieces import in_pieces, rows_a_piece
from monitor.sources.tables import ReadOptions, read_batches

Progress = Callable[[float | None, int], None]  # the share of the file that is done, and the rows so far


def expecting(options: ReadOptions, settings: ModelSettings) -> ReadOptions:
    """What the reader should know of a model's files."""
    columns, assumptions = settings.columns, settings.assumptions
    names = [*assumptions.columns_read, *(column for _, column in columns)]
    unrespelt = [name for name, rules in assumptions.fields.items() if rules.type in ("text", "image")]
    unrespelt += filter(None, [columns.prediction, columns.label, "label"] if settings.task == "extraction" else [])
    return options.expecting(names, text=[columns.id, columns.version, *unrespelt], time=columns.time)


def decoded_batches(
    path: Path, options: ReadOptions, decoder: Decoder, progress: Progress
) -> Iterator[tuple[Decoded, int]]:
    """Each batch, with the number of rows or lines that it came from."""
    count = 0
    for rows, done, broken in read_batches(path, options, rows_a_piece(decoder)):
        count += len(rows)
        if isinstance(rows, pl.DataFrame):
            yield decode_frame(rows, broken, decoder), len(rows)
        else:
            yield from in_pieces(decoder, Messages(rows))
        progress(done, count)
