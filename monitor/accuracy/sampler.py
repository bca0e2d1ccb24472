"""Picking records for labelling, each with a known chance.

A record is picked whenever the running sum of chances passes a whole number. That spreads the picks evenly over
time and keeps to the budget far better than tossing a coin for each record would.

A budget that is a share of the traffic is partly saved up, and spent when labels hint at concept drift: more labels
then settle the matter sooner.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
import polars as pl
from msgspec import Struct, field

from filters.arrays import Floats, Integers, Mask
from filters.records import Records
from monitor.accuracy.allocation import chances_by_stratum
from monitor.accuracy.baseline import STRATA, AccuracyBaseline
from monitor.accuracy.evidence import ConceptEvidence
from monitor.accuracy.scoring import ROLES, Scorer
from monitor.accuracy.sequential import Suspicion
from monitor.accuracy.settings import DAY, AccuracySettings

SAVING, SURGE = 0.85, 5.0  # times the budget's rate, while the reserve fills and while it is spent
LABELS_A_LOOK = 4  # at the budget's rate, between two looks at an oracle's answers
OVERDRAFT = 45  # labels that may be asked for ahead of the budget, as when the traffic turns harder
HEADROOM = 5
SHORTEST_BLOCK, LONGEST_BLOCK = 16, 4_096  # records between two revisions of the chances
MIX_MEMORY = 4_096  # records
RATE_MEMORY = DAY  # a whole cycle, so that busy hours get their share of a daily budget
HEAD_START = 3_600  # seconds of a daily budget that are spent before the rate of traffic is known
ONE = 2**32  # chances are added as whole numbers, so that the picks do not depend on how batches fall
# The running sum is shaken, so that picks cannot fall into step with a rhythm in the traffic. The length is a prime.
JITTERS = np.random.default_rng(0).permutation(np.linspace(-0.5, 0.5, 8_191))

Oracle = Callable[[Integers], list[str | None]]  # the labels of some rows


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
    pace: float = 1.0  # of this block, against the budget's rate
    suspicion: Suspicion = field(default_factory=Suspicion)  # from an oracle's answers
    answers: list[tuple[int, float]] = []  # the strata and losses of those in this block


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
        can_surge = self._rate and self._rate * SURGE <= 1 and baseline.labels
        self._baseline, self._settings, self._reserve = baseline, settings, settings.label_reserve if can_surge else 0
        self.state = state or SamplerState()

    def pick(
        self, described: pl.DataFrame, clock: Floats, suspicious: bool = False, oracle: Oracle | None = None
    ) -> tuple[Floats, Mask]:
        """Every record's chance, and the picks. A record with no prediction has no chance.

        `suspicious` is the tracker's word. An `oracle` answers too quickly to wait for that, so the sampler then
        reads the labels of its own picks, and of no other records.
        """
        state, strata, done = self.state, described["stratum"].to_numpy(), 0
        chances, picked = np.zeros(len(strata)), np.zeros(len(strata), bool)
        oracle = oracle if self._reserve else None
        while self._settings.has_budget and done < len(strata):
            if state.records == state.block_end:
                self._open_block(clock[done], self._suspects() if oracle else suspicious, watchful=bool(oracle))
            rows = slice(done, min(done + state.block_end - state.records, len(strata)))
            chances[rows], picked[rows] = self._pick_in_block(strata[rows].astype(np.intp), clock[rows])
            if oracle and len(asked := done + np.flatnonzero(picked[rows])):
                answers = Records(
                    {"prediction": described["prediction"].gather(asked).to_list(), "label": oracle(asked)}, len(asked)
                )
                losses = Scorer(self._baseline.task, self._baseline.classes, {}).score(answers, ROLES)["loss"]
                state.answers += zip(strata[asked].tolist(), losses.tolist(), strict=True)
            done = rows.stop
        return chances, picked

    @cached_property
    def _evidence(self) -> ConceptEvidence:
        return ConceptEvidence(self._baseline, self._settings)

    def _suspects(self) -> bool:
        state = self.state
        if answers := [answer for answer in state.answers if not math.isnan(answer[1])]:
            state.suspicion.hear(self._evidence.of(*map(np.array, zip(*answers, strict=True))))
        state.answers = []
        return state.suspicion.raised

    def _open_block(self, now: float, suspicious: bool, watchful: bool) -> None:
        state = self.state
        size, now = int(state.block_counts.sum()), float(max(now, state.clock or now))
        state.mix = state.mix * np.exp(-size / MIX_MEMORY) + state.block_counts
        seconds = 0.0 if state.block_clock is None else now - state.block_clock
        fading = float(np.exp(-seconds / RATE_MEMORY))
        state.recent_records = state.recent_records * fading + size
        state.recent_seconds = state.recent_seconds * fading + seconds
        state.block_clock, state.block_counts = now, np.zeros_like(state.block_counts)
        longest = state.recent_records / 8
        if self._rate:
            longest = min(state.records / 4, LABELS_A_LOOK / self._rate if watchful else LONGEST_BLOCK)
        length = int(np.clip(longest, SHORTEST_BLOCK, LONGEST_BLOCK))
        state.block_end = state.records + length
        state.pace = self._pace(self._rate * length, suspicious) if self._rate else 1.0

    def _pace(self, budget: float, suspicious: bool) -> float:
        """For a block that has this `budget`. It stays clear of the overdraft's end, where strata count for nothing."""
        saved = -self.state.debt / ONE
        wanted = 1.0 if not self._reserve else SURGE if suspicious else SAVING if saved < self._reserve else 1.0
        return min(wanted, max(1 + (saved + OVERDRAFT - HEADROOM) / budget, SAVING))

    def _chances(self) -> Floats:
        """Each stratum's chance, such that traffic like the recent traffic spends the budget."""
        state = self.state
        rate = self._rate or min(self._per_second * state.recent_seconds / max(state.recent_records, SHORTEST_BLOCK), 1)
        return np.append(chances_by_stratum(self._baseline, rate * state.pace, state.mix[:STRATA]), 0)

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
