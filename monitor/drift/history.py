"""Counts of recent traffic: fine for the newest records and coarser with age, so that the state stays small."""

import numpy as np
from msgspec import Struct

from filters.arrays import Floats, Integers
from monitor.drift.rhythm import NO_HOUR

SLOTS = NO_HOUR + 1
LOSS_LEVELS = 128  # the last stands for unknown
LOSS_STEPS = 8  # levels up to the baseline's own error, on a square-root scale
COARSENESS = 0.3  # a tally may hold this many records for each one that came after it
MOST_TALLIES = 56
DEPTH = 2**19  # records


class Tally(Struct, gc=False):
    start: int  # records before it, among those that its lookout saw
    size: int
    record: int  # where its first record stood among all that were read
    time: float
    counts: Integers  # of the bins, then of the hours of the week, then of the levels of expected loss

    @property
    def end(self) -> int:
        return self.start + self.size

    @property
    def bins(self) -> Floats:
        return self.counts[: -SLOTS - LOSS_LEVELS].astype(float)

    @property
    def hours(self) -> Integers:
        return self.counts[-SLOTS - LOSS_LEVELS : -LOSS_LEVELS].astype(np.int64)

    @property
    def timed(self) -> bool:
        return not self.hours[NO_HOUR]

    def relative_loss(self) -> tuple[float, float] | None:
        """The mean expected loss over the baseline's, and its standard error."""
        counts, ratios = self.counts[-LOSS_LEVELS:-1].astype(float), (np.arange(LOSS_LEVELS - 1) / LOSS_STEPS) ** 2
        if counts.sum() < self.size / 2:
            return None
        mean = np.average(ratios, weights=counts)
        return float(mean), float(np.sqrt(np.average((ratios - mean) ** 2, weights=counts) / counts.sum()))


def loss_levels(relative_loss: Floats) -> Floats:
    levels = np.minimum(np.rint(LOSS_STEPS * np.sqrt(np.maximum(relative_loss, 0))), LOSS_LEVELS - 2)
    return np.where(np.isnan(levels), LOSS_LEVELS - 1, levels)


def merge(tallies: list[Tally]) -> Tally:
    first, size = tallies[0], sum(tally.size for tally in tallies)
    counts = first.counts.astype(np.promote_types(first.counts.dtype, np.min_scalar_type(size)))
    for tally in tallies[1:]:
        counts += tally.counts
    return Tally(first.start, size, first.record, first.time, counts)


def since(history: list[Tally], start: int) -> Tally:
    """Everything from the tally that holds record `start`."""
    return merge([tally for tally in history if tally.end > start])


def coarsen(history: list[Tally], pinned: tuple[int, ...]) -> list[Tally]:
    """Merge neighbours that are small for their age, but never across a pinned start."""
    groups: list[list[Tally]] = []
    age = room = 0.0
    for tally in reversed(history):
        if groups and tally.size <= room and groups[-1][-1].start not in pinned:
            groups[-1].append(tally)
            room -= tally.size
        elif age < DEPTH:
            groups.append([tally])
            room = age * COARSENESS - tally.size
        age += tally.size
    return [merge(group[::-1]) if len(group) > 1 else group[0] for group in reversed(groups)]
