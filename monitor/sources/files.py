"""A table file as a source of records or labels."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from monitor.config import ModelSettings
from monitor.formats.decoded import Decoded, Decoder, Messages
from monitor.formats.frames import decode_frame
from monitor.sources.tables import ReadOptions, read_batches

ROWS_A_BATCH = 32_768
FIRST_MESSAGES = 256  # until it is known how many rows each holds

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
    count, step = 0, FIRST_MESSAGES
    for rows, done, broken in read_batches(path, options, ROWS_A_BATCH):
        count += len(rows)
        if isinstance(rows, pl.DataFrame):
            yield decode_frame(rows, broken, decoder), len(rows)
        while isinstance(rows, list) and rows:
            some, rows = rows[:step], rows[step:]
            yield (decoded := decoder.decode(Messages(some))), len(some)
            step = math.ceil(ROWS_A_BATCH * len(some) / max(len(decoded.records), len(some)))
        progress(done, count)
