"""The default format, one JSON object a message, decoded by a type that is made from the model's columns."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from filters.columns import Column, NumberColumn, Numbers, read_numbers
from filters.records import Records
from monitor.formats.decoded import Decoded, Messages, filled_columns
from monitor.formats.json_text import UnreadableError, as_object, read_json, refuse_past_limits
from monitor.formats.layout import Layout
from monitor.formats.row_types import NUMBER, Row, RowType, one_of

SMALL_MESSAGE = 1_024  # bytes: too few to nest as deeply as the stack, so they are not measured against the limits
VALUES_AT_ONCE = 20_000  # so few stay in the processor's cache between decoding and sorting into columns
FEWEST_ROWS_AT_ONCE = 100


class TypedJson:
    """The same records as `Documents` gives, several times as fast. A message that does not fit is read twice."""

    def __init__(self, layout: Layout, numeric: Sequence[str], usual_values: Mapping[str, Sequence[str]]) -> None:
        """A usual value is decoded to one shared string, which spares making, hashing and freeing a new one."""
        self._layout, self._numeric, self.width = layout, numeric, layout.width
        types = {name: one_of(values) for name, values in usual_values.items()} | dict.fromkeys(numeric, NUMBER)
        self._any, usual = RowType(layout.paths, {}, layout.moved), RowType(layout.paths, types, layout.moved)
        self._decode_any = msgspec.json.Decoder(self._any.type).decode
        self._decode_usual = msgspec.json.Decoder(usual.type).decode
        self._getters = {name: attrgetter(attribute) for name, attribute in self._any.attributes()}

    def decode(self, messages: Messages) -> Decoded:
        present = [value for value in messages.values if value is not None]
        lists: dict[str, list[Any]] = {name: [] for name in self._layout.paths}
        gathered = {name: _GatheredNumbers() for name in self._numeric}
        faults: dict[int, str] = {}
        step = max(VALUES_AT_ONCE // self.width, FEWEST_ROWS_AT_ONCE)
        for start in range(0, len(present), step):
            rows, are_typed = self._rows(present[start : start + step], start, faults)
            for name, cells in self._any.columns(rows):
                if name in gathered:
                    gathered[name].add(cells, are_typed)
                else:
                    lists[name] += cells

        @cache
        def as_sent(row: int) -> Row:
            return self._any.type() if row in faults else self._read_untyped(present[row])

        def cell(name: str, row: int) -> Any:
            return self._getters[name](as_sent(row))

        columns: dict[str, Column] = dict(lists)
        columns |= {name: NumberColumn(each.numbers(), partial(cell, name)) for name, each in gathered.items()}
        tombstones = len(messages.values) - len(present)
        places = (
            np.flatnonzero([value is not None for value in messages.values]) if tombstones else np.arange(len(present))
        )
        decoded = Decoded(Records(columns, len(present)), places, present.__getitem__, faults, tombstones=tombstones)
        return replace(decoded, names=self._names(decoded))

    def complete(self, table: Records) -> Records:
        return self._layout.complete(table)

    def _rows(self, messages: list[bytes], first_row: int, faults: dict[int, str]) -> tuple[list[Row], bool]:
        """Also whether all of them fit the type."""
        decode = self._decode_usual if max(map(len, messages)) <= SMALL_MESSAGE else self._decode_within_limits
        rows: list[Row] = []
        remaining, are_typed = iter(messages), True
        while len(rows) < len(messages):
            try:
                rows += map(decode, remaining)  # keeps the rows before a failure
            except (ValueError, RecursionError):
                are_typed = False
                try:
                    refuse_past_limits(messages[len(rows)])
                    rows.append(self._read_untyped(messages[len(rows)]))
                except UnreadableError as error:
                    faults[first_row + len(rows)] = str(error)
                    rows.append(self._any.type())
        return rows, are_typed

    def _decode_within_limits(self, message: bytes) -> Row:
        if len(message) > SMALL_MESSAGE:
            refuse_past_limits(message)
        return self._decode_usual(message)

    def _read_untyped(self, message: bytes) -> Row:
        try:
            return self._decode_any(message)
        except (ValueError, RecursionError):
            return self._any.holding(self._layout.read([as_object(read_json(message))]))

    def _names(self, decoded: Decoded) -> list[str]:
        """In a nested message, keys are not the names of columns."""
        if self._layout.moved:
            return filled_columns(decoded.records, decoded.faults)
        readable = (decoded.content(row) for row in range(len(decoded.records)) if row not in decoded.faults)
        try:
            return list(read_json(next(readable, b"{}")))
        except UnreadableError:  # a fault in a field that nobody asked for
            return []


class _GatheredNumbers:
    def __init__(self) -> None:
        self._doubles, self._unreadable = bytearray(), bytearray()

    def add(self, cells: list[Any], are_typed: bool) -> None:
        if are_typed:  # so none is a boolean, which would pass for a number here
            try:
                self._doubles += struct.pack(f"{len(cells)}d", *cells)
                self._unreadable += bytes(len(cells))
                return
            except struct.error:
                pass
        values, unreadable = read_numbers(cells)
        self._doubles += values.data
        self._unreadable += unreadable.data

    def numbers(self) -> Numbers:
        return Numbers(np.frombuffer(self._doubles), np.frombuffer(self._unreadable, bool))
