"""The traffic's own time: a clock that follows the records' times, and that one misdated record cannot move."""

from typing import NamedTuple

import msgspec
import numpy as np

from filters.arrays import Floats, Mask
from monitor.durations import DAY

WITNESSES = 3  # so many records in a row must agree before the clock leaps
LEAP = 3 * DAY  # longer than a quiet weekend


class Reading(NamedTuple):
    clock: Floats
    timed: Mask  # from records' times, and not from the fallback
    ahead: Mask  # dated far beyond the records before it


class Clock(msgspec.Struct):
    now: float = -np.inf
    recent: list[float] = msgspec.field(default_factory=lambda: [-np.inf] * (WITNESSES - 1))

    def advance(self, times: Floats, fallback: Floats) -> Reading:
        """Once the first few times have set the clock it never goes back, and a NaN leaves it where it is.

        Until then it shows each record's own time, or its `fallback`.
        """
        has_time = ~np.isnan(times)
        known = times[has_time]
        series = np.concatenate([self.recent, known])
        witnessed = np.minimum.reduce([series[lag : lag + len(known)] for lag in range(WITNESSES)])
        witnessed = np.maximum.accumulate(np.maximum(witnessed, self.now))

        ahead, believed = np.zeros(len(times), bool), np.full(len(times), self.now)
        ahead[has_time] = known > witnessed + LEAP
        believed[has_time] = np.where(ahead[has_time], witnessed, np.maximum(known, self.now))
        clock = np.maximum.accumulate(believed)
        self.now, self.recent = float(clock[-1]), series[1 - WITNESSES :].tolist()

        is_set = np.isfinite(clock)
        return Reading(np.where(is_set, clock, np.where(has_time, times, fallback)), is_set | has_time, ahead & is_set)
