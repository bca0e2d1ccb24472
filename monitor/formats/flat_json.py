"""The default format: one flat JSON object a message."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from filters.records import Column, Records
from monitor.formats.decoded import Decoded, Messages
from monitor.formats.json_text import LARGEST_MESSAGE, UnreadableError, read_json


class FlatJson:
    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        # Any name may be a column's, but not every name may be an attribute's.
        attributes = {f"column_{place}": name for place, name in enumerate(columns)}
        fields = [(attribute, Any, None) for attribute in attributes]
        self._row = msgspec.defstruct("Row", fields, rename=attributes, gc=False)
        self._getters = {name: attrgetter(attribute) for attribute, name in attributes.items()}
        self._decode = msgspec.json.Decoder(self._row).decode

    def decode(self, messages: Messages) -> Decoded:
        present = [value for value in messages.values if value is not None]
        rows, faults = [], {}
        for row, value in enumerate(present):
            try:
                rows.append(self._decode(value) if len(value) <= LARGEST_MESSAGE else self._read_slowly(value))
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

    def _read_slowly(self, message: bytes) -> msgspec.Struct:
        document = read_json(message)
        if not isinstance(document, dict):
            raise UnreadableError("the message is JSON, but not an object")
        return self._row(*map(document.get, self._columns))


def _names(message: bytes) -> list[str]:
    try:
        return list(read_json(message))
    except UnreadableError:  # a fault in a field that nobody asked for
        return []
