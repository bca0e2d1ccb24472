"""Writes tables by their suffix. A file appears whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import polars as pl

from filters.errors import InputError
from filters.values import as_word
from monitor.sources.tabular.formulas import guard
from monitor.sources.tabular.opening import COMPRESSIONS, FORMATS, split_suffix


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete, compressed if the suffix says so."""
    compression = COMPRESSIONS.get(split_suffix(path)[1])
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".driftgate-", dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            with draft.open("wb") as file, compression.writer(file) if compression else nullcontext(file) as content:
                yield content
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None


def write_table(frame: pl.DataFrame, path: Path) -> None:
    write_batches([frame], path)


def write_batches(frames: Iterable[pl.DataFrame], path: Path) -> int:
    """Write frames that have the same columns, holding one at a time. Returns the number of rows."""
    suffix = split_suffix(path)[0]
    if suffix not in FORMATS:
        raise InputError(f"{path}: the name must end in one of {', '.join(FORMATS)}, to say which format to write.")
    heights: list[int] = []

    def counted() -> Iterator[pl.DataFrame]:
        for frame in frames:
            heights.append(frame.height)
            yield frame

    with replacing(path) as file:
        if FORMATS[suffix] == "csv":
            _write_csv(counted(), file, "\t" if suffix == ".tsv" else ",")
        elif FORMATS[suffix] == "json":
            batches = (frame.write_ndjson().encode().splitlines() for frame in counted())
            write_messages(batches, file, as_array=suffix == ".json")
        else:
            _write_parquet(counted(), file, path.resolve().parent)
    return sum(heights)


def write_messages(batches: Iterable[list[bytes]], file: IO[bytes], *, as_array: bool) -> None:
    between, before = b",\n" if as_array else b"\n", b""
    file.write(b"[\n" * as_array)
    for messages in filter(None, batches):
        file.write(before + between.join(messages))
        before = between
    file.write(b"\n" * bool(before) + b"]\n" * as_array)


def _write_csv(frames: Iterable[pl.DataFrame], file: IO[bytes], separator: str) -> None:
    names: list[str] = []
    for frame in frames:
        if not names and (names := frame.columns):
            # Without the byte-order mark, Excel reads the file in the system's code page.
            file.write("\ufeff".encode() + _csv_rows(pl.DataFrame([names], orient="row"), separator))
        if frame.height:
            file.write(_csv_rows(pl.DataFrame([frame[name] for name in names]), separator))


def _csv_rows(frame: pl.DataFrame, separator: str) -> bytes:
    cells = pl.DataFrame([_as_cells(column) for column in frame])
    # Text is always quoted: a spreadsheet that splits at semicolons must not find a formula inside a cell.
    return cells.write_csv(include_header=False, separator=separator, quote_style="non_numeric").encode()


def _as_cells(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration):
        column = pl.Series(column.name, list(map(as_word, column.to_list())), pl.String)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    return pl.select(guard(pl.lit(column.cast(pl.String))).alias(column.name)).to_series()


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes], folder: Path) -> None:
    """By way of one file a frame, since a column that is empty in the first frame has no type yet."""
    with TemporaryDirectory(prefix=".driftgate-", dir=folder) as scratch:
        parts, stand_ins = [], dict[str, str]()  # polars would take the name * for all columns
        for number, frame in enumerate(frames):
            parts.append(Path(scratch, str(number)))
            numbered = {stand_ins.setdefault(column.name, str(len(stand_ins))): column for column in frame}
            pl.DataFrame(numbered).write_parquet(parts[-1], compression="lz4")
        scans = [pl.scan_parquet(part, glob=False) for part in parts]
        whole = pl.concat(scans or [pl.LazyFrame()], how="diagonal_relaxed", parallel=False)
        whole.select(pl.col(stand_in).alias(name) for name, stand_in in stand_ins.items()).sink_parquet(file)
