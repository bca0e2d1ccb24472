"""What unchanged traffic looks like, how much it varies, and how well that is known."""

from functools import cached_property
from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from filters.arrays import Floats, Integers, Mask
from monitor.drift.bins import Codes
from monitor.drift.layout import MIX, Layout
from monitor.drift.rhythm import HOUR, NO_HOUR, hours_of, learn_rhythm, span_of
from monitor.drift.runs import learn_runs

PSEUDO_COUNT = 0.2
MOST_TRUSTED_ROWS = 20_000  # traffic is never exactly like the reference, however large that is
BRIEF = 600  # seconds; what lasts longer in the reference is a matter of time, not of records
BURST_LENGTH = 16  # records
CONSTANT_PURITY = 0.98  # the chance that two records agree, in a channel that counts as constant
RHYTHM_DOUBT = 0.25  # of a rhythm's variance, by which changed traffic may depart from it
CURVE_SECONDS = 4 * HOUR  # runs up to this long blur a rhythm's curves


class Sample(Struct):
    """Reference rows, sorted by time."""

    codes: Codes
    times: Floats | None
    weights: Floats
    in_order: bool  # otherwise neighbouring rows say nothing about runs

    def take(self, rows: Mask) -> "Sample":
        times = None if self.times is None else self.times[rows]
        return Sample(self.codes[rows], times, self.weights[rows], self.in_order)


class Normal(Struct, dict=True):
    layout: Layout
    shares: Floats  # one row, or with a rhythm one for each hour of the week and a last one for no time
    unseen: Mask  # bins that the reference left empty
    records: int
    rows: float  # what they are worth, which is less if they have weights
    periods: list[str]
    leverage: float  # of the rhythm
    lengths: Floats
    dispersion: Floats  # [window length, statistic]: variance over that of independent records
    pace: float | None  # the reference's seconds a record

    @classmethod
    def learn(cls, layout: Layout, sample: Sample, signals: Mask) -> Self:
        codes, times = sample.codes, sample.times
        weights = sample.weights * sample.weights.sum() / (sample.weights @ sample.weights)
        rows, hours = float(weights.sum()), np.zeros(len(codes), int)
        counts = layout.count(codes, weights, hours, 1)
        shares, periods, leverage = layout.normalise(counts + PSEUDO_COUNT), [], 1.0
        if times is not None and (rhythm := learn_rhythm(layout, codes, times, weights, shares[0])):
            hours, periods, leverage = hours_of(times), rhythm.periods, rhythm.leverage
            shares = layout.normalise(np.vstack([rhythm.shares, shares]) + PSEUDO_COUNT * (leverage - 1) / rows)
        kept = slice(None if sample.in_order else 0)
        runs = learn_runs(layout, codes[kept], hours[kept], weights[kept], shares, layout.score(shares[-1]))
        pace = None if times is None else span_of(times) / len(times)
        shares = shares.astype(np.float32)
        normal = cls(layout, shares, counts[0] == 0, len(codes), rows, periods, leverage, *runs, pace)
        return normal.with_bursts(normal.burst, signals)

    @cached_property
    def burst(self) -> float:
        """How many neighbouring records are much alike, in the typical channel that varies."""
        by_channel = self.dispersion[self.lengths <= BURST_LENGTH][-1, self.layout.bins :].reshape(MIX, -1).max(axis=0)
        varies = self.layout.totals(self.average**2) < CONSTANT_PURITY
        return min(float(np.median(by_channel[varies])), BURST_LENGTH) if varies.any() else 1.0

    def with_bursts(self, burst: float, channels: Mask | None = None) -> Self:
        """Let odd records come in bursts of this length, though the reference shows none.

        A learned filter knows the reference's own odd days, so they never look as odd as the next ones will.
        """
        floor = np.where(self.layout.gaps, 1, burst)
        floor = floor if channels is None else np.where(channels[self.layout.channels], floor, 1)
        return replace(self, dispersion=np.maximum(self.dispersion, floor))

    @cached_property
    def average(self) -> Floats:
        return self.layout.normalise(self.shares[-1].astype(float))

    @cached_property
    def scores(self) -> Floats:
        return self.layout.score(self.average)

    @cached_property
    def error(self) -> Floats:
        """The variance of each statistic's expected value, in units of one record's variance."""
        blurring = np.searchsorted(self.lengths[1:] * (self.pace or 0), CURVE_SECONDS)
        error: Floats = (self.dispersion[-1] + (self.leverage - 1) * self.dispersion[blurring]) / self.rows
        return np.maximum(error, 1 / MOST_TRUSTED_ROWS)

    @cached_property
    def wander(self) -> Floats:
        """Allow for runs up to each length: what longer ones add to a mean's variance, and more records do not cure."""
        added = (self.dispersion[None] - self.dispersion[:, None]) / self.lengths[None, :, None]
        wander: Floats = added.max(axis=1)
        return wander

    def expected(self, hours: Integers) -> Floats:
        """Each bin's share among records of which so many came in each hour of the week."""
        if not self.periods:
            return self.average
        return self.layout.normalise((hours.astype(np.float32) @ self.shares).astype(float))

    def noise(self, records: int) -> tuple[Floats, Floats]:
        """The variance of each statistic's mean over so many records: the part that averages out, and the rest."""
        best = np.argmin(self.dispersion / records + self.wander, axis=0), np.arange(self.dispersion.shape[1])
        return self.dispersion[best] / records, self.wander[best]

    def at_pace(self, pace: float) -> Self:
        """For traffic that is denser than the reference, as when that is a sample: slow runs hold more records."""
        if not self.pace or pace >= self.pace or len(self.lengths) == 1:
            return self
        slow, stretch = self.lengths * self.pace > BRIEF, self.pace / pace
        slow[0] = False
        brief = self.dispersion[~slow][-1]
        dispersion = np.where(slow[:, None], brief + (self.dispersion - brief) * stretch, self.dispersion)
        stretched = replace(self, lengths=np.where(slow, stretch, 1) * self.lengths, dispersion=dispersion, pace=pace)
        stretched.error = self.error
        return stretched

    def moved_to(self, counts: Floats, hours: Integers) -> Self:
        """Traffic with these counts as the normal, with this one's rhythm and runs."""
        records = float(hours.sum())
        ratios = (counts + PSEUDO_COUNT) / (records * self.expected(hours))
        shares = self.layout.normalise(self.shares * ratios).astype(np.float32)
        moved = replace(self, shares=shares, unseen=counts == 0).with_bursts(self.burst)
        layout, rhythm_error = self.layout, self.error * (1 - 1 / self.leverage)
        swing = layout.sums(self.shares, self.scores).var(axis=0) / layout.variances(self.average, self.scores)
        rhythm_error[: len(swing)] += RHYTHM_DOUBT * swing
        moved.error = sum(moved.noise(int(records))) + rhythm_error
        return moved


def slots_of(clock: Floats, timed: bool) -> Integers:
    return hours_of(clock) if timed else np.full(len(clock), NO_HOUR)
