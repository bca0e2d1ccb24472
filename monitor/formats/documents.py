"""Any format but flat JSON: each message becomes a document, each document some rows, and the rows columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, repeat
from typing import Any, NamedTuple

import numpy as np

from filters.records import Records
from filters.wording import counted
from monitor.formats.avro import Avro
from monitor.formats.decoded import MOST_VALUES, Decoded, Headers, Messages, filled_columns
from monitor.formats.json_text import UnreadableError, as_object, read_json, write_json
from monitor.formats.layout import Layout

MOST_ROWS = 100_000  # in one message
ROWS_AT_ONCE = 500


class BadRow(NamedTuple):
    why: str
    content: bytes


Row = dict[str, Any] | BadRow
Shape = Callable[[Any, Headers], Sequence[Row]]


def one_row(document: Any, _: Headers) -> list[Row]:
    return [as_object(document)]


def most_rows(layout: Layout) -> int:
    return min(MOST_ROWS, MOST_VALUES // layout.width)


def refuse_too_many(rows: int, most: int = MOST_ROWS) -> None:
    if rows > most:
        raise UnreadableError(f"the message has {rows:,} rows, and the limit is {most:,}")


def named(values: Any, names: Sequence[str]) -> Row:
    """A row whose values may go by their order alone."""
    if isinstance(values, dict):
        return values
    listed = values if isinstance(values, list) and (len(names) > 1 or len(values) == 1) else [values]
    if len(listed) == len(names):
        return dict(zip(names, listed, strict=True))
    return BadRow(
        f"the row has {counted(len(listed), 'value')}, and the model has {counted(len(names), 'input')}",
        write_json(values),
    )


@dataclass(frozen=True)
class Documents:
    layout: Layout
    shape: Shape = one_row
    avro: Avro | None = None

    @property
    def width(self) -> int:
        return self.layout.width

    def decode(self, messages: Messages) -> Decoded:
        lists: dict[str, list[Any]] = {name: [] for name in self.layout.paths}
        places: list[int] = []
        contents: list[bytes | dict[str, Any]] = []
        faults: dict[int, str] = {}
        found = self._rows(messages)
        # A few at a time: a whole batch of documents would take much memory, and leave the processor's cache.
        while some := list(islice(found, ROWS_AT_ONCE)):
            for place, row, original in some:
                if isinstance(row, BadRow):
                    faults[len(places)] = row.why
                places.append(place)
                contents.append(row.content if isinstance(row, BadRow) else original or row)
            for name, values in self.layout.read([row if isinstance(row, dict) else {} for _, row, _ in some]).items():
                lists[name] += values

        def content(row: int) -> bytes:
            return given if isinstance(given := contents[row], bytes) else write_json(given)

        records = Records(dict(lists), len(places))
        names = filled_columns(records, faults)
        read = messages.values[: places[-1] + 1] if len(places) >= messages.enough_rows else messages.values
        unread = len(messages.values) - len(read)
        return Decoded(records, np.array(places, int), content, faults, names, read.count(None), unread)

    def complete(self, table: Records) -> Records:
        return self.layout.complete(table)

    def _rows(self, messages: Messages) -> Iterator[tuple[int, Row, bytes | None]]:
        """Each row with its message's place, and with the message itself where that is the row as JSON."""
        count, most = 0, most_rows(self.layout)
        for place, (value, headers) in enumerate(zip(messages.values, messages.headers or repeat(()), strict=False)):
            if count >= messages.enough_rows:
                return
            if value is None:
                continue
            avro = self.avro if self.avro and self.avro.recognises(value, headers) else None
            try:
                document = avro.read(value, headers) if avro else read_json(value)
                rows = self.shape(document, headers)
                refuse_too_many(len(rows), most)
            except UnreadableError as error:
                document, rows = None, [BadRow(str(error), value)]
            count += len(rows)
            for row in rows:
                yield place, row, value if row is document and not avro else None
