"""Cutting the traffic into reporting windows, by count or by its own clock."""

from collections.abc import Iterator, MutableMapping

import msgspec
import polars as pl

from monitor.durations import DAY, HOUR, WindowLength
from monitor.events import Window

UNTIMED = WindowLength(records=10_000)
ENOUGH_FOR_AN_HOUR = 200  # by default a window is an hour, but runs on for up to a day while it has fewer records


class WindowState(msgspec.Struct):
    number: int = -1
    is_open: bool = False


class Windows:
    def __init__(self, length: WindowLength | None, state: WindowState, stored: MutableMapping[int, Window]) -> None:
        self._length, self.state, self.stored = length, state, stored

    def cut(self, served: pl.DataFrame, timed: bool) -> Iterator[pl.DataFrame | int]:
        """Runs of records with their `window`, and between them the number of each window that has just closed."""
        length = self._length or (WindowLength(seconds=HOUR) if timed else UNTIMED)
        clock, unfit, start = served["clock"].to_numpy(), ~served["fit"].to_numpy(), 0
        while start < served.height:
            if self.state.is_open and self._is_over(self.stored[self.state.number], length, clock[start]):
                yield self.close()
            window = self._current(served["sequence"][start], float(clock[start]), timed)
            if length.records:
                stop = min(start + length.records - window.records, served.height)
            else:
                elsewhen = clock[start:] // length.seconds != clock[start] // length.seconds
                stop = start + int(elsewhen.argmax()) if elsewhen.any() else served.height
            window.records += stop - start
            window.unfit += int(unfit[start:stop].sum())
            window.end = float(clock[stop - 1])
            self.stored[window.number] = window
            number = pl.Series("window", [window.number], pl.Int32).new_from_index(0, stop - start)
            yield served[start:stop].hstack([number])
            if window.records == length.records:
                yield self.close()
            start = stop

    def close(self) -> int:
        self.state.is_open = False
        return self.state.number

    def _current(self, record: int, clock: float, timed: bool) -> Window:
        if self.state.is_open:
            return self.stored[self.state.number]
        self.state.number, self.state.is_open = self.state.number + 1, True
        return Window(number=self.state.number, first_record=record, timed=timed, start=clock, end=clock)

    def _is_over(self, window: Window, length: WindowLength, clock: float) -> bool:
        if length.records:
            return window.records >= length.records
        if self._length is None and window.records < ENOUGH_FOR_AN_HOUR:
            return clock // DAY != window.end // DAY
        return clock // length.seconds != window.end // length.seconds
