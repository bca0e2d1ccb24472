"""Picking records for labelling, each with a known chance.

A record is picked whenever the running sum of chances passes a whole number. That spreads the picks evenly over
time and keeps to the budget far better than tossing a coin for each record would.
"""

import numpy as np
import polars as pl
from msgspec import Struct, field

from filters.arrays import Floats, Integers, Mask
from monitor.accuracy.baseline import FIT, STRATA, AccuracyBaseline
from monitor.accuracy.settings import DAY, AccuracySettings

UNIFORM_PART = 0.7  # of the budget; the rest goes where the outcome is least certain
UNIFORM_PART_IF_RARE = 0.5
OVERDRAFT = 25  # labels that may be asked for ahead of the budget, as when the traffic turns harder
SHORTEST_BLOCK, LONGEST_BLOCK = 16, 4_096  # records between two revisions of the chances
MIX_MEMORY = 4_096  # records
RATE_MEMORY = DAY  # a whole cycle, so that busy hours get their share of a daily budget
HEAD_START = 3_600  # seconds of a daily budget that are spent before the rate of traffic is known
ONE = 2**32  # chances are added as whole numbers, so that the picks do not depend on how batches fall
# The running sum is shaken, so that picks cannot fall into step with a rhythm in the traffic. The length is a prime.
JITTERS = np.random.default_rng(0).permutation(np.linspace(-0.5, 0.5, 8_191))


class SamplerState(Struct):
    records: int = 0
    position: int = 0  # the running sum of chances, less its whole part
    debt: int = 0  # chances given beyond the budget
    clock: float | None = None  # the latest time seen
    block_end: int = 0
    block_clock: float | None = None
    block_counts: Integers = field(default_factory=lambda: np.zeros(STRATA + 1, np.int64))
    mix: Floats = field(default_factory=lambda: np.zeros(STRATA + 1))  # fading counts of records by stratum
    recent_records: float = 0.0
    recent_seconds: float = HEAD_START


class Sampler:
    """`share` is this partition's part of a budget that is given in labels a day."""

    def __init__(
        self,
        baseline: AccuracyBaseline,
        settings: AccuracySettings,
        state: SamplerState | None,
        *,
        seed: int,
        share: float = 1.0,
    ) -> None:
        self._start = int(np.random.default_rng(seed).integers(ONE))
        self._rate, self._per_second = settings.label_rate, (settings.labels_per_day or 0) * share / DAY
        self._overdraft = int(ONE * (OVERDRAFT if self._rate else min(OVERDRAFT, 1 + self._per_second * HEAD_START)))
        expected = baseline.expected
        self._doubt = np.append(expected if baseline.errors else np.sqrt(expected * (1 - expected)), 0)
        self._reference_mix = np.append(baseline.shares * FIT, 0)
        self._uniform = UNIFORM_PART_IF_RARE if baseline.classes.rare else UNIFORM_PART
        self.state = state or SamplerState()

    def pick(self, described: pl.DataFrame, fit: Mask, clock: Floats) -> tuple[Floats, Mask]:
        """Every record's chance, and the picks. A record with no prediction has no chance."""
        chances, picked = np.zeros(len(fit)), np.zeros(len(fit), bool)
        strata, done = described["stratum"].to_numpy(), 0
        while (self._rate or self._per_second) and done < len(strata):
            if self.state.records == self.state.block_end:
                self._open_block(clock[done])
            rows = slice(done, min(done + self.state.block_end - self.state.records, len(strata)))
            chances[rows], picked[rows] = self._pick_in_block(strata[rows].astype(np.intp), clock[rows])
            done = rows.stop
        return chances, picked

    def _open_block(self, now: float) -> None:
        state = self.state
        size, now = int(state.block_counts.sum()), float(max(now, state.clock or now))
        state.mix = state.mix * np.exp(-size / MIX_MEMORY) + state.block_counts
        seconds = 0.0 if state.block_clock is None else now - state.block_clock
        fading = float(np.exp(-seconds / RATE_MEMORY))
        state.recent_records = state.recent_records * fading + size
        state.recent_seconds = state.recent_seconds * fading + seconds
        state.block_clock, state.block_counts = now, np.zeros_like(state.block_counts)
        longest = state.records / 4 if self._rate else state.recent_records / 8
        state.block_end = state.records + int(np.clip(longest, SHORTEST_BLOCK, LONGEST_BLOCK))

    def _chances(self) -> Floats:
        """Each stratum's chance, such that traffic like the recent traffic spends the budget."""
        state = self.state
        rate = self._rate or min(self._per_second * state.recent_seconds / max(state.recent_records, SHORTEST_BLOCK), 1)
        mix = (state.mix + SHORTEST_BLOCK * self._reference_mix)[:STRATA]
        floor, doubt = rate * self._uniform, self._doubt[:STRATA]
        # As the scale grows, one stratum after another reaches a chance of 1.
        scales = np.r_[0, np.sort((1 - floor) / doubt)]
        spent = np.minimum(floor + scales[:, None] * doubt, 1) @ mix / mix.sum()
        chances = np.ones(STRATA) if rate == 1 else np.minimum(floor + np.interp(rate, spent, scales) * doubt, 1)
        return np.append(chances, 0)

    def _pick_in_block(self, strata: Integers, clock: Floats) -> tuple[Floats, Mask]:
        state = self.state
        wanted = (self._chances() * ONE).astype(np.int64).take(strata)
        jitters = np.roll(JITTERS, -(self._start + state.records))[: len(strata)]
        shaken = wanted + (jitters * np.minimum(wanted, ONE - wanted)).astype(np.int64)
        # The debt is a queue that the budget drains; what would overflow it is not given.
        owed = state.debt + np.cumsum(shaken) - self._earned(clock)
        refused = np.maximum.accumulate(np.maximum(np.append(0, owed - self._overdraft), 0))
        given = shaken - np.diff(refused)
        positions = np.cumsum(np.append(state.position, given))
        passed = (self._start + positions) // ONE
        state.records += len(strata)
        state.position, state.debt = int(positions[-1] % ONE), int(owed[-1] - refused[-1])
        state.block_counts += np.bincount(strata, minlength=STRATA + 1)
        return np.where(given < shaken, given, wanted) / ONE, passed[1:] > passed[:-1]

    def _earned(self, clock: Floats) -> Integers:
        """The budget that has accrued by each record."""
        if self._rate:
            return int(self._rate * ONE) * np.arange(1, len(clock) + 1)
        state = self.state
        times = np.maximum.accumulate(np.r_[clock[0] if state.clock is None else state.clock, clock])
        state.clock = float(times[-1])
        return np.cumsum(np.minimum(np.diff(times) * self._per_second, OVERDRAFT) * ONE // 1).astype(np.int64)
