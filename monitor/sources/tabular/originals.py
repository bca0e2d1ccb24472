"""A table whose rows can be written out again exactly as they came."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import IO

import polars as pl

from filters.arrays import Integers
from monitor.sources.tables import read_source
from monitor.sources.tabular.csv_rows import CsvRows
from monitor.sources.tabular.json_rows import JsonRows
from monitor.sources.tabular.opening import FORMATS, Source, Text, open_source, split_suffix
from monitor.sources.tabular.options import ReadOptions
from monitor.sources.tabular.writing import write_messages

RowWriter = Callable[[Integers, IO[bytes]], None]


@dataclass(frozen=True)
class Original:
    frame: pl.DataFrame
    suffix: str  # of the format and its compression
    write_rows: RowWriter


def read_original(path: Path, options: ReadOptions) -> Original:
    suffix, compression = split_suffix(path)
    with open_source(path, options.encoding) as source:
        read = {"csv": _csv, "json": _json, "parquet": _parquet}[source.format]
        original = read(source, options)
    suffix = suffix if FORMATS.get(suffix) == source.format else original.suffix
    return Original(original.frame, suffix + compression, original.write_rows)


def _parquet(source: Source, options: ReadOptions) -> Original:
    frame, typed = read_source(source, options), pl.read_parquet(source.location.read_bytes())
    return Original(frame, ".parquet", lambda rows, file: typed[rows].write_parquet(file))


def _json(source: Source, options: ReadOptions) -> Original:
    reader = JsonRows(source, options.encoding)
    blocks = list(reader)
    messages = [message for block in blocks for message in block.raw]

    def write_rows(rows: Integers, file: IO[bytes]) -> None:
        write_messages([[messages[row] for row in rows]], file, as_array=reader.is_array)

    return Original(reader.as_frame(blocks), ".json" if reader.is_array else ".jsonl", write_rows)


def _csv(source: Source, options: ReadOptions) -> Original:
    frame = read_source(source, options)
    with open_source(source.location, options.encoding) as again:
        reader = CsvRows(again, options)
        starts, headers = list[int](), set[int]()
        for block in reader:
            starts += (block.lines - 1).tolist()
            headers.update(line - 1 for line in block.headers)
    with open_source(source.location, options.encoding) as again:
        lines = io.StringIO("".join(iter(Text(again, options.encoding).block, "")), newline="").readlines()
    layout = reader.layout
    header = "".join(lines[layout.header_start - 1 : layout.header_end])
    if lines[0].startswith("\ufeff") and layout.header_start > 1:
        header = "\ufeff" + header
    line_end = header[len(header.rstrip("\r\n")) :]
    if not lines[-1].endswith(("\r", "\n")):
        lines[-1] += line_end

    def row_text(start: int, end: int) -> str:
        while end > start + 1 and lines[end - 1].replace(layout.separator, "").isspace():
            end -= 1  # empty rows that follow it
        return "".join(lines[start:end])

    edges = sorted([*starts, *headers, len(lines)])
    texts = [row_text(start, end) for start, end in pairwise(edges) if start not in headers]

    def write_rows(rows: Integers, file: IO[bytes]) -> None:
        file.write("".join([header, *(texts[row] for row in rows)]).encode(options.encoding))

    return Original(frame, ".tsv" if layout.separator == "\t" else ".csv", write_rows)
