"""The `unfit_rate` alarm: more records are refused than in the reference."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct, field

from monitor.alarms import Alarm
from monitor.drift.baseline import UNFIT, DriftBaseline
from monitor.drift.bins import Codes
from monitor.drift.blocks import Stream
from monitor.drift.lookout import Lookout, LookoutState, Plan
from monitor.drift.priorities import unfit_priorities
from monitor.drift.wording import tell_unfit

BLOCK = 32
KEPT_REFUSALS = 200
LEAST_BLAME = 0.15  # of the refusals, for a field to be named
UNREADABLE = "unreadable messages"


class UnfitState(Struct):
    lookout: LookoutState = field(default_factory=LookoutState)
    refusals: Stream | None = None  # the latest, with their bits of blame as codes
    alarm: Alarm | None = None  # while it is up


class UnfitWatch:
    def __init__(
        self, baseline: DriftBaseline, version: str, min_effect: float, false_alarms_per_year: float, state: UnfitState
    ) -> None:
        plan = Plan(unfit_priorities(baseline.unfit), min_effect, false_alarms_per_year, BLOCK)
        self.lookout, self.version, self.state = Lookout(baseline.unfit, plan, state.lookout), version, state
        self._causes = [UNREADABLE, *baseline.encoder.suspects]

    def update(self, statuses: Stream, blames: Codes) -> Iterator[Alarm]:
        state = self.state
        refused = statuses._replace(codes=blames).take(np.flatnonzero(statuses.codes[:, 0] == UNFIT))
        refusals = refused.after(state.refusals)
        state.refusals = refusals.take(np.arange(len(refusals.clock))[-KEPT_REFUSALS:])
        for news in self.lookout.update(statuses):
            causes = self._blame(refusals, news.comparison.tally.record, news.record)
            fields = [cause for cause, _ in causes if cause != UNREADABLE]
            is_over = news.state == "resolved"
            alarm = news.alarm("unfit_rate", self.version, state.alarm, is_over, fields, tell_unfit(news, causes))
            state.alarm = None if is_over else alarm
            yield alarm

    def _blame(self, refusals: Stream, first: int, last: int) -> list[tuple[str, float]]:
        """Each common cause with its share of the refusals between two positions, commonest first."""
        blames = refusals.codes[(refusals.positions >= first) & (refusals.positions <= last)][-KEPT_REFUSALS:]
        bits = np.unpackbits(blames, axis=1, count=len(self._causes), bitorder="little")
        shares = bits.sum(axis=0) / max(len(bits), 1)
        common = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares > min(LEAST_BLAME, shares.max() / 2))]
        return [(self._causes[bit], float(shares[bit])) for bit in common]
