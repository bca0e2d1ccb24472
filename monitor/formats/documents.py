"""Any format but flat JSON: each message becomes a document, each document some rows, and the rows columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from filters.records import Records
from monitor.formats.avro import Avro
from monitor.formats.decoded import Decoded, Headers, Messages
from monitor.formats.json_text import UnreadableError, as_object, read_json, write_json
from monitor.formats.layout import Layout
from monitor.formats.probabilities import Probabilities

MOST_ROWS = 100_000  # in one message


class BadRow(NamedTuple):
    why: str
    content: bytes


Row = dict[str, Any] | BadRow
Shape = Callable[[Any, Headers], Sequence[Row]]


def one_row(document: Any, _: Headers) -> list[Row]:
    return [as_object(document)]


def refuse_too_many(rows: int) -> None:
    if rows > MOST_ROWS:
        raise UnreadableError(f"the message has {rows:,} rows, and the limit is {MOST_ROWS:,}")


def named(values: Any, names: Sequence[str]) -> Row:
    """A row whose values may go by their order alone."""
    if isinstance(values, dict):
        return values
    listed = values if isinstance(values, list) and (len(names) > 1 or len(values) == 1) else [values]
    if len(listed) == len(names):
        return dict(zip(names, listed, strict=True))
    return BadRow(f"the row has {len(listed)} values, and the model has {len(names)} inputs", write_json(values))


@dataclass(frozen=True)
class Documents:
    layout: Layout
    shape: Shape = one_row
    avro: Avro | None = None
    probabilities: Probabilities | None = None

    def decode(self, messages: Messages) -> Decoded:
        rows: list[Row] = []
        places: list[int] = []
        originals: dict[int, bytes] = {}  # of the rows that are a whole JSON message
        for place, (value, headers) in enumerate(zip(messages.values, messages.headers or repeat(()), strict=False)):
            if value is None:
                continue
            try:
                is_avro = self.avro is not None and self.avro.recognises(value, headers)
                document = self.avro.read(value, headers) if self.avro and is_avro else read_json(value)
                found = self.shape(document, headers)
                if found and found[0] is document and not is_avro:
                    originals[len(rows)] = value
            except UnreadableError as error:
                found = [BadRow(str(error), value)]
            rows += found
            places += [place] * len(found)

        def content(row: int) -> bytes:
            given = rows[row]
            return given.content if isinstance(given, BadRow) else originals.get(row) or write_json(given)

        faults = {row: given.why for row, given in enumerate(rows) if isinstance(given, BadRow)}
        columns = self.layout.read([given if isinstance(given, dict) else {} for given in rows])
        records = self._with_outputs(Records(columns, len(rows)))
        sources = self.probabilities.columns if self.probabilities else []
        first = next((records.row(row) for row in range(len(rows)) if row not in faults), {})
        names = [name for name, value in first.items() if value is not None and name not in sources]
        return Decoded(records, np.array(places, int), content, faults, names, messages.values.count(None))

    def complete(self, table: Records) -> Records:
        return self._with_outputs(self.layout.complete(table))

    def _with_outputs(self, records: Records) -> Records:
        return self.probabilities.complete(records) if self.probabilities else records
