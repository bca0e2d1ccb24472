"""Cutting a stream into the blocks after which it is tested.

Where a block ends depends on the records up to there and on nothing else, so a stream gives the same alarms however
it arrives in batches. Blocks grow with the rate of traffic, and shrink when an alarm is near or odd values come.
"""

from typing import NamedTuple

import numpy as np

from filters.arrays import Floats, Integers
from monitor.drift.bins import Codes

LONGEST_BLOCK, ALERT_BLOCK = 256, 3  # records
BLOCK_SECONDS, LONGEST_WAIT = 50, 900
ODD_VALUES = 3  # a block ends at so many, plus so many times those that chance brings


class Stream(NamedTuple):
    """Records in order. A row of `codes` is the channels' bins, the hour of the week and the level of expected loss."""

    codes: Codes
    clock: Floats
    positions: Integers

    def take(self, rows: slice | Integers) -> "Stream":
        return Stream(self.codes[rows], self.clock[rows], self.positions[rows])

    def after(self, earlier: "Stream | None") -> "Stream":
        return self if earlier is None else Stream._make(map(np.concatenate, zip(earlier, self, strict=True)))


class Cutter:
    def __init__(self, starts: Integers, shortest: int, odd: Integers, odd_share: float, urgent: Integers) -> None:
        """A block ends early at a few values in the `odd` bins, or at the first in an `urgent` one.

        `starts` are where each column's counts begin, and last where they all end.
        """
        sizes = np.arange(1, LONGEST_BLOCK + 1)
        self._waits = np.select([sizes < shortest, sizes < LONGEST_BLOCK], [LONGEST_WAIT, BLOCK_SECONDS], 0.0)
        self._alert_waits = np.where(sizes < ALERT_BLOCK, LONGEST_WAIT, 0.0)[:ALERT_BLOCK]
        self._starts = starts[:-1].astype(np.min_scalar_type(starts[-1]))
        self._limit = ODD_VALUES + int(ODD_VALUES * LONGEST_BLOCK * odd_share)
        self._jolts = np.zeros(starts[-1], np.float32)
        self._jolts[odd], self._jolts[urgent] = 1, self._limit

    def cut(self, codes: Codes, clock: Floats, last_clock: float, is_alert: bool) -> tuple[int, Floats] | None:
        """The next block's size and counts, or None if it has not ended yet."""
        waits = self._alert_waits if is_alert else self._waits
        ahead = clock[: len(waits)]
        if not len(ahead):
            return None
        is_due = np.abs(ahead - last_clock) >= waits[: len(ahead)]
        last = int(is_due.argmax())
        size = last + 1 if is_due[last] else len(ahead)
        places = codes[:size] + self._starts
        counts = self._count(places)
        if counts @ self._jolts >= self._limit:
            size = int(np.searchsorted(self._jolts[places].sum(axis=1).cumsum(), self._limit)) + 1
            return size, self._count(places[:size])
        return (size, counts) if is_due[last] else None

    def _count(self, places: Integers) -> Floats:
        return np.bincount(places.ravel(), minlength=len(self._jolts)).astype(np.float32)
