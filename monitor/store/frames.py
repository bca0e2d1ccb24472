"""Columns as bytes, in Arrow's stream format, which polars reads and writes twice as fast as the file format."""

from collections.abc import Sequence
from typing import Literal

import polars as pl


def to_bytes(frame: pl.DataFrame, compression: Literal["zstd", "lz4"] = "zstd") -> bytes:
    return frame.write_ipc_stream(None, compression=compression).getvalue()


def blanked(column: pl.Series, rows: Sequence[int]) -> pl.Series:
    """Built anew, since a cell that is merely set to null leaves its bytes in Arrow's buffers."""
    return pl.Series(column.name, column.scatter(rows, None).to_list(), column.dtype)


def from_bytes(data: bytes) -> pl.DataFrame:
    return pl.read_ipc_stream(data)
