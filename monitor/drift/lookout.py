"""Watches one stream of codes: all traffic, one segment, or the verdicts."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from filters.arrays import Floats, Integers
from monitor.alarms import YEAR, Health
from monitor.drift.bins import FIRST_PLAIN, UNSEEN
from monitor.drift.blocks import LONGEST_WAIT, Cutter, Stream
from monitor.drift.comparison import Comparison, find_onset
from monitor.drift.cusum import Cusums
from monitor.drift.episode import Change, Episode, News, Reviewer
from monitor.drift.history import LOSS_LEVELS, MOST_TALLIES, SLOTS, Tally, coarsen, since
from monitor.drift.layout import MIX
from monitor.drift.normal import Normal

ALERT_EVIDENCE = 0.62  # of a threshold, from which blocks are short
ODD_SHARE = 0.01
FASTEST_PACE = 1e-6  # seconds a record; this is what a bulk load with equal times counts as
PACE_MEMORY = 100_000  # records
PACE_SLACK = 1.25  # tests are made for traffic this much faster than it is, and so are seldom remade

SIGHTINGS = 3
SIGHTING_BUDGET = 0.4  # of one year's false alarms, and spent only once
MIX_WINDOWS = (2_048, 16_384)  # records
FEWEST_REPORTED, REPORTED, REPORTED_SECONDS = 100, 2_000, 300


class Plan(NamedTuple):
    priorities: Floats  # [up or down, statistic]: how the budget is shared, with 0 for no alarm
    min_effect: float
    false_alarms_per_year: float
    block: int  # records between tests, in calm and slow traffic


class LookoutState(Struct):
    pending: Stream | None = None  # the block that has not ended yet
    seen: int = 0
    clock: float = 0.0
    pace: float = 0.0  # seconds a record, lately
    planned_pace: float = 1.0
    evidence: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    history: list[Tally] = []
    sightings: dict[int, list[int]] = {}  # where each kind of fault that the reference lacks was first seen
    episode: Episode | None = None
    calm_since: int = 0


class Lookout:
    def __init__(self, normal: Normal, plan: Plan, state: LookoutState) -> None:
        self.normal, self.plan, self.state = normal, plan, state
        layout, is_tested = normal.layout, plan.priorities[0] > 0
        self._starts = np.append(layout.starts, np.cumsum([layout.bins, SLOTS, LOSS_LEVELS]))
        self._new_faults = np.flatnonzero(normal.unseen & (layout.codes < UNSEEN) & is_tested[: layout.bins])
        self._mixes = np.flatnonzero((layout.kinds == MIX) & is_tested)
        self._prepare()

    def update(self, stream: Stream) -> list[News]:
        state, told = self.state, []
        codes, clock, positions = stream = stream.after(state.pending)
        if not state.seen and len(clock):
            state.clock = float(clock[0])
        start = 0
        while block := self._cutter.cut(codes[start:], clock[start:], state.clock, self._peak > ALERT_EVIDENCE):
            size, counts = block
            stored: Integers = counts.astype(np.min_scalar_type(size))
            tally = Tally(state.seen, size, int(positions[start]), float(clock[start]), stored)
            self._keep(tally, float(clock[start + size - 1]))
            self._weigh(tally, counts, int(codes[start, -2]))
            start += size
            if news := self._judge(tally, counts):
                told.append(news._replace(record=int(positions[start - 1]), time=state.clock))
        state.pending = stream.take(np.arange(start, len(clock)))
        return told

    def health(self) -> Health:
        if self.state.episode:
            return "firing"
        has_records = self.state.seen - self.state.calm_since >= FEWEST_REPORTED
        return "ok" if has_records and self.plan.priorities.any() else "short_of_data"

    def recent(self) -> Comparison | None:
        """The latest traffic beside the normal, none of it from before the last change. None if there is too little."""
        state = self.state
        if self.health() == "short_of_data":
            return None
        start = state.seen - int(max(REPORTED, REPORTED_SECONDS / state.planned_pace))
        return self._compare(max(start, state.episode.start if state.episode else state.calm_since))

    def dismiss(self, calm_since: int | None = None) -> None:
        """Drop the episode and what came before. If the change lasts, it is found again."""
        if self.state.episode:
            self.state.episode, self.state.calm_since = None, calm_since or self.state.seen
            self._start_afresh()

    def _compare(self, start: int) -> Comparison:
        return Comparison(self._reviewer.normal, since(self.state.history, start))

    def _keep(self, tally: Tally, clock: float) -> None:
        state = self.state
        state.seen += tally.size
        state.pace += (max(clock - state.clock, 0) - state.pace * tally.size) / min(state.seen, PACE_MEMORY)
        state.clock = clock
        pace = max(state.pace, FASTEST_PACE)
        if not state.planned_pace <= pace <= state.planned_pace * PACE_SLACK**2:
            state.planned_pace = pace / PACE_SLACK
            self._prepare()
        if len(state.history) >= MOST_TALLIES:
            pinned = (state.episode.start, state.episode.reviewed) if state.episode else (state.calm_since,)
            state.history = coarsen(state.history, pinned)
        state.history.append(tally)

    def _weigh(self, tally: Tally, counts: Floats, first_hour: int) -> None:
        cusums, bins = self._cusums, self.normal.layout.bins
        if not self.normal.periods:
            costs = cusums.costs_at(0)
        elif counts[bins + first_hour] == tally.size:
            costs = cusums.costs_at(first_hour)
        else:
            costs = cusums.costs(cusums.normal.expected(tally.hours))
        cusums.add(self.state.evidence, counts[:bins], tally.size, costs)
        self._peak = float(self.state.evidence.max(initial=0))

    def _judge(self, tally: Tally, counts: Floats) -> News | None:
        state, episode, news = self.state, self.state.episode, None
        if episode is None:
            if change := self._first_faults(counts) or self._crossing(state.calm_since) or self._mix_change(tally):
                state.episode, news = self._reviewer.open(state.history, change)
                self._start_afresh()
        elif change := self._crossing(episode.start + 1):
            news = self._reviewer.turn(episode, state.history, change)
            self._start_afresh()
        elif state.seen >= episode.due:
            changed, news = episode.changed, self._reviewer.review(episode, state.history)
            if news and news.state == "resolved":
                self.dismiss(news.comparison.tally.start)
            elif episode.changed is not changed:
                self._start_afresh()
        return news

    def _crossing(self, earliest: int) -> Change | None:
        if self._peak < 1:
            return None
        cusums, test = self._cusums, int(self.state.evidence.argmax())
        statistic, direction = int(cusums.tests.statistics[test]), int(np.sign(cusums.slopes[test]))
        history = [tally for tally in self.state.history if tally.start >= earliest]
        onset = find_onset(cusums.normal, history, statistic, direction)
        if Comparison(cusums.normal, since(history, onset)).effects[statistic] * direction >= self.plan.min_effect:
            return Change(statistic, direction, onset)
        # A lean too small to matter has helped chance over the threshold.
        self.state.evidence[cusums.tests.statistics == statistic] = 0
        self._peak = float(self.state.evidence.max())
        return None

    def _first_faults(self, counts: Floats) -> Change | None:
        """A field that was never missing, and now is so two or three times in close succession.

        At any steady rate, k more come within a fraction f of the wait for the first with a chance of about f ** k.
        """
        state, plan = self.state, self.plan
        if not np.count_nonzero(faults := counts[self._new_faults]):
            return None
        chance = SIGHTING_BUDGET * min(plan.false_alarms_per_year, 1) / len(self._new_faults)
        for statistic in self._new_faults[faults > 0].tolist():
            seen = state.sightings.setdefault(statistic, [])
            if len(seen) == SIGHTINGS or (seen and state.seen == seen[-1] + 1):  # neighbours are one accident
                continue
            seen.append(state.seen)
            span, wait = seen[-1] - seen[0], self.normal.rows + seen[0]
            if span and (span / wait) ** (len(seen) - 1) <= chance and len(seen) / span >= plan.min_effect**2:
                return Change(statistic, 1, since(state.history, seen[0] - 1).start)
        return None

    def _mix_change(self, tally: Tally) -> Change | None:
        """Many values of a category that each move too little to be found alone."""
        state, priorities, mixes = self.state, self.plan.priorities, self._mixes
        for window in MIX_WINDOWS if len(mixes) else ():
            if tally.start // window != state.seen // window:
                comparison = self._compare(max(state.seen - window, state.calm_since))
                chances = priorities[0, mixes] / priorities.sum() / len(MIX_WINDOWS) * window / self._records_per_alarm
                margins = comparison.evidence[mixes] + np.log(chances)
                margins *= comparison.effects[mixes] >= self.plan.min_effect
                if margins.max() > 0:
                    return Change(int(mixes[margins.argmax()]), 1, comparison.tally.start)
        return None

    def _start_afresh(self) -> None:
        self.state.evidence = self.state.evidence[:0]
        self._prepare()

    def _prepare(self) -> None:
        """Make the tests that the state calls for. In an episode they look for a change from the changed traffic."""
        state, plan, layout = self.state, self.plan, self.normal.layout
        normal, priorities = self.normal.at_pace(state.planned_pace * PACE_SLACK), plan.priorities
        self._reviewer = Reviewer(normal, priorities, plan.min_effect)
        if state.episode:
            normal = normal.moved_to(state.episode.changed.bins, state.episode.changed.hours)
            priorities = np.maximum(priorities, priorities[::-1])
        # Slow traffic is tested in shorter blocks than planned, and more looks are more chances to err.
        looks = plan.block / np.clip(LONGEST_WAIT / state.planned_pace, 1, plan.block)
        self._records_per_alarm = YEAR / state.planned_pace / plan.false_alarms_per_year * float(np.sqrt(looks))
        self._cusums = Cusums(normal, priorities, plan.min_effect, self._records_per_alarm)
        if len(state.evidence) != len(self._cusums.slopes):
            state.evidence = np.zeros(len(self._cusums.slopes), np.float32)
        self._peak = float(state.evidence.max(initial=0))
        is_odd = (normal.average < ODD_SHARE) & (layout.codes < FIRST_PLAIN) & (priorities[0, : layout.bins] > 0)
        urgent = self._new_faults[: 0 if state.episode else None]
        self._cutter = Cutter(self._starts, plan.block, np.flatnonzero(is_odd), float(normal.average @ is_odd), urgent)
