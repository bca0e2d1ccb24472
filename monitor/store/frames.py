"""Columns as bytes, in Arrow's stable file format."""

from typing import Literal

import polars as pl


def to_bytes(frame: pl.DataFrame, compression: Literal["zstd", "lz4"] = "zstd") -> bytes:
    return frame.write_ipc(None, compression=compression).getvalue()


def from_bytes(data: bytes) -> pl.DataFrame:
    return pl.read_ipc(data)
