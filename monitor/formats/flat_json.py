"""The default format: one flat JSON object a message."""

import re
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any, Literal

import msgspec
import numpy as np

from filters.records import Column, Records
from monitor.formats.decoded import Decoded, Messages
from monitor.formats.json_text import UnreadableError, as_object, read_json, refuse_past_limits

SMALL_MESSAGE = 2_048  # bytes: too few to do harm, so they are not measured against the limits
VALUES_AT_ONCE = 10_000  # so few stay in the processor's cache between decoding and sorting into columns
FEWEST_ROWS_AT_ONCE = 100


class FlatJson:
    def __init__(self, columns: Sequence[str], usual_values: Mapping[str, Sequence[str]] | None = None) -> None:
        """A usual value is decoded to one shared string, which spares making, hashing and freeing a new one."""
        self._columns = columns
        # Any name may be a column's, but not every name may be an attribute's.
        attributes = {f"column_{place}": name for place, name in enumerate(columns)}
        self._getters = {name: attrgetter(attribute) for attribute, name in attributes.items()}

        def row_type(values: Mapping[str, Sequence[str]]) -> type[msgspec.Struct]:
            fields = [(attribute, _one_of(values.get(name)), None) for attribute, name in attributes.items()]
            return msgspec.defstruct("Row", fields, rename=attributes, gc=False)

        self._row = row_type({})
        self._decode_any = msgspec.json.Decoder(self._row).decode
        self._decode_usual = msgspec.json.Decoder(row_type(usual_values or {})).decode

    @staticmethod
    def can_read(columns: Sequence[str]) -> bool:
        """msgspec refuses a name that JSON must escape."""
        return not any(re.search(r'["\\\x00-\x1f]', name) for name in columns)

    def decode(self, messages: Messages) -> Decoded:
        present = [value for value in messages.values if value is not None]
        lists: dict[str, list[Any]] = {name: [] for name in self._columns}
        faults: dict[int, str] = {}
        step = max(VALUES_AT_ONCE // max(len(lists), 1), FEWEST_ROWS_AT_ONCE)
        for start in range(0, len(present), step):
            rows = self._rows(present[start : start + step], start, faults)
            for name, get in self._getters.items():
                lists[name] += map(get, rows)
        columns: dict[str, Column] = dict(lists)
        tombstones = len(messages.values) - len(present)
        places = (
            np.flatnonzero([value is not None for value in messages.values]) if tombstones else np.arange(len(present))
        )
        first = next((value for row, value in enumerate(present) if row not in faults), b"{}")
        return Decoded(Records(columns, len(present)), places, present.__getitem__, faults, _names(first), tombstones)

    def complete(self, table: Records) -> Records:
        return table

    def _rows(self, messages: list[bytes], first_row: int, faults: dict[int, str]) -> list[msgspec.Struct]:
        decode = self._decode_usual if max(map(len, messages)) <= SMALL_MESSAGE else self._decode_within_limits
        rows: list[msgspec.Struct] = []
        remaining = iter(messages)
        while len(rows) < len(messages):
            try:
                rows += map(decode, remaining)  # keeps the rows before a failure
            except (ValueError, RecursionError):
                try:
                    rows.append(self._read_unusual(messages[len(rows)]))
                except UnreadableError as error:
                    faults[first_row + len(rows)] = str(error)
                    rows.append(self._row())
        return rows

    def _decode_within_limits(self, message: bytes) -> msgspec.Struct:
        refuse_past_limits(message)
        return self._decode_usual(message)

    def _read_unusual(self, message: bytes) -> msgspec.Struct:
        refuse_past_limits(message)
        try:
            return self._decode_any(message)
        except (ValueError, RecursionError):
            return self._row(*map(as_object(read_json(message)).get, self._columns))


def _one_of(values: Sequence[str] | None) -> Any:
    """Categories may be sent as numbers too."""
    literal: Any = Literal
    return literal[tuple(values)] | int | float | bool | None if values else Any


def _names(message: bytes) -> list[str]:
    try:
        return list(read_json(message))
    except UnreadableError:  # a fault in a field that nobody asked for
        return []
