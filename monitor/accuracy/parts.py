"""Sets of strata whose errors change together."""

from dataclasses import dataclass

import numpy as np

from filters.arrays import Floats, Integers
from monitor.accuracy.baseline import FIT, FIT_STRATA, STRATA, UPPER, AccuracyBaseline
from monitor.accuracy.settings import AccuracySettings

TYPICAL_RATE_CHANGE = 0.16  # standard deviations of one label: 5 points at an accuracy of 89%
TYPICAL_LOST_POSITIVES = 0.3  # the share of positives that a typical change hides among the plainest records

PLAINEST = np.isin(np.arange(STRATA), (0, FIT_STRATA))


@dataclass(frozen=True)
class Part:
    strata: Integers
    expected: Floats
    shares: Floats  # of the part
    labels: float  # of the reference, or 0 where it does not speak for these records
    least_change: float
    burstiness: float

    @property
    def fit(self) -> bool:
        return bool(FIT[self.strata[0]])

    @property
    def level(self) -> float:
        return float(self.shares @ self.expected)

    @property
    def typical_rate_change(self) -> float:
        rate = max(self.level, self.least_change)
        return min(TYPICAL_RATE_CHANGE * float(np.sqrt(rate * (1 - rate))), rate)

    def halves(self) -> Floats:
        """[2, stratum]: how much of each stratum lies in the easier half of the records, and how much in the harder."""
        order, easier = np.argsort(self.expected, kind="stable"), np.zeros(len(self.shares))
        easier[order] = np.clip((0.5 - np.cumsum(self.shares[order])) / self.shares[order] + 1, 0, 1)
        return np.array([easier, 1 - easier])

    def reaches(self) -> Floats:
        """[kind, stratum]: a change may touch all records, the easy ones or the hard ones."""
        return np.vstack([np.ones(len(self.shares)), self.halves()])


def parts_of(baseline: AccuracyBaseline, settings: AccuracySettings, trusted: bool) -> list[Part]:
    """Unfit records go their own way. Where one class matters most, so do three kinds of error: positives that look
    plain, positives that were narrowly missed, and false alerts.
    """
    classes = baseline.classes
    sets = [(np.ones(STRATA, bool), 0.0)]
    by_class = classes.rare or settings.headline in ("recall", "precision") or settings.outcomes.silence_means
    if classes.positive and by_class:
        hidden = TYPICAL_LOST_POSITIVES * baseline.class_shares.get(classes.positive, 0)
        sets = [(PLAINEST, hidden), (~UPPER & ~PLAINEST, hidden), (UPPER, 0.0)]
    found = []
    for members, least_change in sets:
        for fit in (True, False):
            strata = np.flatnonzero(members & (fit == FIT))
            share = baseline.shares[strata].sum()
            labels = float(baseline.labels * share) if trusted and fit else 0.0
            found.append(
                Part(
                    strata,
                    baseline.expected[strata],
                    baseline.shares[strata] / share,
                    labels,
                    least_change,
                    baseline.burstiness,
                )
            )
    return found
