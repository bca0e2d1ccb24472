"""The default format: one flat JSON object a message."""

import re
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from filters.records import Column, Records
from monitor.formats.decoded import Decoded, Messages
from monitor.formats.json_text import UnreadableError, as_object, read_json, refuse_past_limits

SMALL_MESSAGE = 2_048  # bytes: too few to do harm, so they are not measured against the limits


class FlatJson:
    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        # Any name may be a column's, but not every name may be an attribute's.
        attributes = {f"column_{place}": name for place, name in enumerate(columns)}
        fields = [(attribute, Any, None) for attribute in attributes]
        self._row = msgspec.defstruct("Row", fields, rename=attributes, gc=False)
        self._getters = {name: attrgetter(attribute) for attribute, name in attributes.items()}
        self._decode = msgspec.json.Decoder(self._row).decode

    @staticmethod
    def can_read(columns: Sequence[str]) -> bool:
        """msgspec refuses a name that JSON must escape."""
        return not any(re.search(r'["\\\x00-\x1f]', name) for name in columns)

    def decode(self, messages: Messages) -> Decoded:
        present = [value for value in messages.values if value is not None]
        rows, faults = [], {}
        for row, value in enumerate(present):
            try:
                if len(value) > SMALL_MESSAGE:
                    refuse_past_limits(value)
                rows.append(self._decode(value))
            except (ValueError, RecursionError):
                try:
                    rows.append(self._read_slowly(value))
                except UnreadableError as error:
                    rows.append(self._row())
                    faults[row] = str(error)
        columns: dict[str, Column] = {name: list(map(get, rows)) for name, get in self._getters.items()}
        tombstones = len(messages.values) - len(present)
        places = (
            np.flatnonzero([value is not None for value in messages.values]) if tombstones else np.arange(len(rows))
        )
        first = next((value for row, value in enumerate(present) if row not in faults), b"{}")
        return Decoded(Records(columns, len(rows)), places, present.__getitem__, faults, _names(first), tombstones)

    def complete(self, table: Records) -> Records:
        return table

    def _read_slowly(self, message: bytes) -> msgspec.Struct:
        return self._row(*map(as_object(read_json(message)).get, self._columns))


def _names(message: bytes) -> list[str]:
    try:
        return list(read_json(message))
    except UnreadableError:  # a fault in a field that nobody asked for
        return []
