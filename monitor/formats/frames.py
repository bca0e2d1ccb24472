"""Rows of a table file, as if they had been messages."""

import numpy as np
import polars as pl

from filters.records import Records
from monitor.formats.decoded import Decoded, Decoder
from monitor.formats.json_text import write_json


def decode_frame(frame: pl.DataFrame, faults: dict[int, str], decoder: Decoder) -> Decoded:
    def content(row: int) -> bytes:
        return faults[row].encode() if row in faults else write_json(frame.row(row, named=True))

    records = decoder.complete(Records.from_frame(frame))
    return Decoded(records, np.arange(frame.height), content, faults, list(records.columns))
