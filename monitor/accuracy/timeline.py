"""One version's sums over time, in slices that are fine for recent records and ever coarser for old ones.

Slices lie on a grid of record counts, so they depend neither on the windows nor on how batches fell.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from msgspec import Struct

from filters.arrays import Floats, Integers
from monitor.accuracy.tally import LABELLED, SERVED

FINEST = 64  # records in the newest slices
PER_WIDTH = 14  # slices of each width; ten billion records need under 400 slices
MIX_SPAN = 1_024  # records from which the mix of traffic around a label is taken


@dataclass(frozen=True)
class Stretch:
    """Sums in order of time, among them those of the target: the records whose accuracy is wanted."""

    sums: Floats  # [step, row, stratum]
    clocks: Floats  # when each step ends
    target: range

    @classmethod
    def alone(cls, sums: Floats, clock: float) -> Self:
        return cls(sums[None], np.array([clock]), range(1))

    @cached_property
    def own(self) -> Floats:
        own: Floats = self.sums[self.target.start : self.target.stop].sum(0)
        return own

    def labelled_until(self, clock: float) -> "Stretch":
        """The same, with no labels for later records."""
        sums = self.sums.copy()
        sums[self.clocks > clock, LABELLED:] = 0
        return Stretch(sums, self.clocks, self.target)


class Timeline(Struct):
    firsts: Integers  # the sequence numbers of each slice's first and last records
    lasts: Integers
    clocks: Floats  # the latest time so far, at each slice's end
    sums: Floats  # [slice, row, stratum]

    @classmethod
    def empty(cls, shape: tuple[int, int]) -> Self:
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros((0, *shape)))

    def extend(self, sequences: Integers, clocks: Floats) -> Integers:
        """Make room for new records. Returns where among them each of the newest slices starts."""
        cells = (sequences - 1) // FINEST
        starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))
        kept = len(self.firsts) - int(len(self.firsts) > 0 and (self.lasts[-1] - 1) // FINEST == cells[0])
        fresh = starts[len(self.firsts) - kept :]
        latest = np.maximum.accumulate(np.append(self.clocks[-1:], np.maximum.reduceat(clocks, starts)))
        self.firsts = np.append(self.firsts, sequences[fresh])
        self.lasts = np.append(self.lasts[:kept], sequences[np.append(starts[1:], len(sequences)) - 1])
        self.clocks = np.append(self.clocks[:kept], latest[-len(starts) :])
        self.sums = np.concatenate([self.sums, np.zeros((len(fresh), *self.sums.shape[1:]))])
        return starts

    def slices_of(self, sequences: Integers) -> Integers:
        """Negative for records from before the timeline began."""
        return np.searchsorted(self.firsts, sequences, "right") - 1

    def coarsen(self, records: int) -> None:
        """Drop each boundary that is too fine for its age. A boundary's fineness is the largest power of 2 in it."""
        places = self.firsts - 1
        widths = 1 << (np.frexp(places[1:] ^ places[:-1])[1].astype(np.int64) - 1)
        stays = records - places[1:] // widths * widths < 2 * PER_WIDTH * widths
        if not stays.all():
            starts, ends = np.flatnonzero(np.append(True, stays)), np.append(stays, True)
            self.firsts, self.lasts, self.clocks = self.firsts[starts], self.lasts[ends], self.clocks[ends]
            self.sums = np.add.reduceat(self.sums, starts)

    def mix_before(self, sequences: Integers, arrivals: Integers) -> Floats:
        """The served counts just before each record, between boundaries that stand when its label arrives."""
        ages = np.maximum(arrivals - sequences, 0) + MIX_SPAN
        widths = 1 << np.frexp(np.maximum(ages // PER_WIDTH, FINEST))[1].astype(np.int64)
        ends = (sequences - 1) // widths * widths
        bounds = np.searchsorted(self.firsts - 1, [ends - np.maximum(widths, MIX_SPAN), ends])
        totals = np.cumsum(np.insert(self.sums[:, SERVED], 0, 0, 0), 0)
        counts: Floats = totals[bounds[1]] - totals[bounds[0]]
        return counts

    def between(self, first: int, last: int) -> Floats:
        """The sums of a range of records, with slices that reach beyond it counted in proportion."""
        inside = np.minimum(self.lasts, last) - np.maximum(self.firsts, first) + 1
        return np.tensordot(np.maximum(inside, 0) / (self.lasts - self.firsts + 1), self.sums, 1)

    def latest(self, first: int) -> Stretch | None:
        """The target is the slices that reach record `first` or later."""
        start = int(np.searchsorted(self.lasts, first))
        return Stretch(self.sums, self.clocks, range(start, len(self.lasts))) if start < len(self.lasts) else None

    def around(self, first: int, last: int, clock: float, own: Floats) -> Stretch:
        """The target is a window. Slices that straddle its ends are cut there, with the help of its `own` sums."""
        start, stop = int(np.searchsorted(self.lasts, first)), int(np.searchsorted(self.firsts, last, "right"))
        if start >= stop:
            return Stretch.alone(own, clock)
        outside = self.sums[start:stop].sum(0) - own
        agrees = bool((outside[: LABELLED + 1] >= 0).all())  # unless the window counts labels that the slices do not
        before, after = max(first - self.firsts[start], 0), max(self.lasts[stop - 1] - last, 0)
        leading, trailing = _shared(outside * agrees, before, after)
        earlier = min(self.clocks[start - 1], clock) if start else clock
        opening = earlier + (clock - earlier) * before / (before + last - first + 1)
        inner = slice(start + 1, stop - 1 if agrees else 0)
        steps, clocks = [own], [clock]
        if len(self.clocks[inner]):
            ends = own - self.sums[inner].sum(0)
            head, tail = _shared(ends, self.lasts[start] - first + 1, last - self.firsts[stop - 1] + 1)
            steps, clocks = [head, *self.sums[inner], tail], [*self.clocks[start : stop - 1], clock]
        return Stretch(
            np.concatenate([self.sums[:start], [leading, *steps, trailing], self.sums[stop:]]),
            np.concatenate([self.clocks[:start], [opening, *clocks], self.clocks[stop - 1 :]]),
            range(start + 1, start + 1 + len(steps)),
        )


def _shared(sums: Floats, first_part: int, second_part: int) -> tuple[Floats, Floats]:
    whole = first_part + second_part or 1
    return sums * (first_part / whole), sums * (second_part / whole)
