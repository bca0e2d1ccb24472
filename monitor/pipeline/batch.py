"""A screened batch, placed in its stream: each record's id, position and time."""

from typing import Any

import numpy as np

from filters.arrays import Integers
from filters.verdicts import Finding
from monitor.durations import DAY, HOUR
from monitor.ids import hash_ids
from monitor.pipeline.clock import Clock
from monitor.pipeline.delivery import Delivery
from monitor.pipeline.model import Model, Screened
from monitor.store.scope import storable
from monitor.store.streams import Stream

CLOCK_SKEW = HOUR  # how far a record's time may be ahead of the wall clock, or behind the records before it
ROW_BITS = 28


class Batch:
    def __init__(
        self, model: Model, screened: Screened, delivery: Delivery, stream: Stream, clock: Clock, now: float
    ) -> None:
        """Advances the stream's `clock`."""
        self.model, self.screened, self.stream = model, screened, stream
        decoded, size = screened.decoded, len(screened.block)
        self.offsets = delivery.offsets(stream)[decoded.message]
        self.in_backlog = self.offsets < stream.backlog_end
        self.ordinals = stream.totals["records"] + np.arange(size)
        self.readable = np.ones(size, bool)
        self.readable[list(decoded.faults)] = False
        self.ids = self._ids()
        self.id_hashes = hash_ids(self.ids)

        arrived = np.full(size, np.nan) if delivery.arrived is None else delivery.arrived[decoded.message]
        own = decoded.records.instants(model.columns.time).values if model.columns.time else arrived
        self.times = np.where(np.isnan(own), arrived, own)
        future = (own > now + CLOCK_SKEW) & ~np.isnan(arrived)
        at_stated_rate = self.ordinals * DAY / model.settings.records_per_day
        self.reading = clock.advance(
            np.where(future, np.nan, own), np.where(np.isnan(arrived), at_stated_rate, arrived)
        )
        misdated = {"future_time": future | self.reading.ahead, "late_time": own < self.reading.clock - CLOCK_SKEW}
        self.misdated = [
            Finding(name, model.columns.time, np.flatnonzero(rows), str, refuses=False)
            for name, rows in misdated.items()
            if model.columns.time and rows.any()
        ]

    def positions(self, rows: Integers) -> list[str]:
        """Such as `predictions/3@1042`, with `#2` for the third row of a message that holds several."""
        message = self.screened.decoded.message
        name, places = self.stream.name, (rows - message.searchsorted(message[rows])).tolist()
        return [
            f"{name}@{offset}#{place}" if place else f"{name}@{offset}"
            for offset, place in zip(self.offsets[rows].tolist(), places, strict=True)
        ]

    def stored_columns(self, rows: Integers, now: float) -> dict[str, list[Any]]:
        """What every table of whole records has."""
        places, decoded = rows.tolist(), self.screened.decoded
        return {
            "id": [None if row in decoded.faults else self.ids[row] for row in places],
            "id_hash": self.id_hashes[rows].tolist(),
            "time": [None if time != time else time for time in self.times[rows].tolist()],
            "version": self.screened.block.frame["version"][rows].to_list(),
            "stored_at": [now] * len(places),
            "content": [self.model.redactor.content(decoded, row) for row in places],
        }

    def _ids(self) -> list[str]:
        """A record with no id goes by its position."""
        column, records = self.model.columns.id or "", self.screened.decoded.records
        if not records.has_any(column):
            return self.positions(np.arange(len(records)))
        given: list[Any] = records.texts(column)
        if all(given) and storable(together := "".join(given)) == together:
            return given
        positions = self.positions(np.arange(len(records)))
        return [storable(name) if name else position for name, position in zip(given, positions, strict=True)]


def keys(block_number: int, rows: Integers) -> list[int]:
    """Keys that rise in order of arrival, and that no other record has."""
    return [block_number << ROW_BITS | row for row in rows.tolist()]
