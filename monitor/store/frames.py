"""Columns as bytes, in Arrow's stable file format."""

import polars as pl


def to_bytes(frame: pl.DataFrame, compressed: bool = True) -> bytes:
    return frame.write_ipc(None, compression="zstd" if compressed else "uncompressed").getvalue()


def from_bytes(data: bytes) -> pl.DataFrame:
    return pl.read_ipc(data)
