"""A stretch of traffic beside the normal: how far each statistic moved, and how surely."""

import numpy as np

from filters.arrays import Floats
from monitor.drift.cusum import divergence
from monitor.drift.history import Tally
from monitor.drift.layout import LOCATION, MIX, mix_evidence
from monitor.drift.normal import Normal

FEWEST_EXPECTED = 5  # a bin weighs no more in a chi-square than one with so many records
MIX_DISCOUNT = 2  # many small moves matter less than one of their joint size
TINY = 1e-12


class Comparison:
    """Effects are signed and in standard deviations. Evidence is a log likelihood ratio."""

    def __init__(self, normal: Normal, tally: Tally) -> None:
        layout = normal.layout
        self.normal, self.tally = normal, tally
        self.observed, self.expected = tally.bins / tally.size, normal.expected(tally.hours)
        fleeting, lasting = normal.noise(tally.size)
        self.noise = np.sqrt(fleeting + lasting)
        self.variance = fleeting + lasting + normal.error

        observed, expected = np.clip(self.observed, TINY, 1 - TINY), self.expected
        live, reference = 1 / fleeting[: layout.bins], 1 / (lasting + normal.error)[: layout.bins]
        pooled = (live * observed + reference * expected) / (live + reference)
        of_shares = live * divergence(observed, pooled) + reference * divergence(expected, pooled)
        angles = 2 * (np.arcsin(np.sqrt(self.observed)) - np.arcsin(np.sqrt(expected)))
        angles[normal.unseen & (angles < 0)] = 0  # what never happened cannot become rarer
        shifts = layout.totals((self.observed - expected) * normal.scores).ravel()
        of_scores = shifts**2 / 2 / self.variance[layout.bins : layout.bins + len(shifts)]
        mix, of_mix = self._mix(pooled, np.minimum(live, reference))
        self.effects: Floats = np.concatenate([angles, shifts, mix])
        self.evidence: Floats = np.concatenate([of_shares, of_scores, of_mix])

    def _mix(self, pooled: Floats, records: Floats) -> tuple[Floats, Floats]:
        """Pearson's test of all bins together, among the records that have a value."""
        layout = self.normal.layout
        present = layout.codes > 0
        observed, expected = (layout.normalise(shares * present + TINY) for shares in (self.observed, self.expected))
        coverage = np.minimum(layout.totals(self.observed * present) / layout.totals(self.expected * present), 1)
        floored = np.maximum(pooled, FEWEST_EXPECTED / records)
        variances = self.variance[: layout.bins] * floored
        chi_square = coverage * layout.totals((observed - expected) ** 2 / variances)
        freedom = np.maximum(layout.totals(pooled / floored), 1)
        mixes = layout.kinds == MIX
        effects = np.sqrt(np.maximum(chi_square - freedom, 0) * self.variance[mixes]) / MIX_DISCOUNT
        # Where records come in runs the bins may all move together, as if there were fewer of them.
        runs = np.maximum(self.noise[mixes], self.noise[layout.kinds == LOCATION]) ** 2 * self.tally.size
        return effects, mix_evidence(chi_square, freedom) / runs

    def priorities(self, priorities: Floats) -> Floats:
        """Each statistic's priority for the direction in which it moved."""
        chosen: Floats = np.where(self.effects > 0, priorities[0], priorities[1])
        return chosen


def find_onset(normal: Normal, history: list[Tally], statistic: int, direction: float) -> int:
    """The start of the recent stretch in which the statistic stands out most."""
    layout, newest_first = normal.layout, history[::-1]
    sizes = np.cumsum([tally.size for tally in newest_first])
    counts = np.cumsum([tally.bins for tally in newest_first], axis=0)
    expected = np.cumsum([tally.size * normal.expected(tally.hours) for tally in newest_first], axis=0)
    means, usual = (layout.sums(each, normal.scores)[:, statistic] / sizes for each in (counts, expected))
    if statistic < layout.bins:
        information = divergence(np.clip(means, TINY, 1 - TINY), usual)
    else:
        information = (means - usual) ** 2 / 2
    variances = (normal.dispersion[:, statistic, None] / sizes + normal.wander[:, statistic, None]).min(axis=0)
    evidence = information / (variances + normal.error[statistic]) * np.sign((means - usual) * direction)
    return newest_first[int(evidence.argmax())].start
