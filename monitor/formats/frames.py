"""Rows of a table file, as if they had been messages."""

import msgspec
import numpy as np
import polars as pl

from filters.records import Records
from monitor.formats.decoded import Decoded


def decode_frame(frame: pl.DataFrame, faults: dict[int, str]) -> Decoded:
    def content(row: int) -> bytes:
        return msgspec.json.encode(frame.row(row, named=True), enc_hook=str)

    return Decoded(Records.from_frame(frame), np.arange(frame.height), content, faults, frame.columns)
