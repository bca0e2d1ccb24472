"""Thousands of CUSUM tests side by side: one for each statistic, direction and size of change.

Each is Page's test (Biometrika, 1954) between two exponential tilts of the normal shares. The tilt that stands for
"no change" leans a little toward the change: as far as a reference of this size could be wrong. Its threshold is
lowered by the evidence that the reference gives against that lean. The test is then a tangent to the boundary of
the two-sample likelihood-ratio test, so evidence does not pile up on traffic that has not changed.
"""

from typing import NamedTuple

import numpy as np

from filters.arrays import Floats, Integers
from monitor.drift.normal import Normal

SHARE_SIZES, SCORE_SIZES = 4, 8  # how many sizes of change are looked for
GROSS_SHARE, GROSS_SCORE = 1.6, 2.3  # the largest, in standard deviations; tests for more would be no quicker
SAFETY = 2  # the formula for a test's rate of error is right to about this factor
MOST_LEAN = 0.85  # of the way to the change; beyond it the reference is too small to tell
LEAST_LEAN = 1e-6
BISECTIONS = 12
LEAST_RATE, LEAST_THRESHOLD = 1e-100, 4.0
TYPICAL_THRESHOLD = 20  # nats
TYPICAL_SCORE = 2  # of a record that adds to a score's evidence


class Tests(NamedTuple):
    """The log likelihood ratio of a record is (changed - unchanged) * statistic, less a cost."""

    statistics: Integers
    unchanged: Floats  # tilts
    changed: Floats
    scales: Floats  # turn a log likelihood ratio into a fraction of the threshold; 0 where there is no test


class Cusums:
    def __init__(self, normal: Normal, priorities: Floats, min_effect: float, records_per_alarm: float) -> None:
        """`priorities` are [up or down, statistic]: how the budget is shared, with 0 for no test."""
        self.normal = normal
        rates = priorities / max(priorities.sum(), 1) / records_per_alarm / SAFETY
        smallest = 2 * min_effect  # a test gains evidence from half of its size upward
        self._shares = _share_tests(normal, rates, np.geomspace(smallest, GROSS_SHARE, SHARE_SIZES))
        self._scores = _score_tests(normal, rates, np.geomspace(smallest, GROSS_SCORE, SCORE_SIZES))
        self.tests = tests = Tests(*(np.append(*pair) for pair in zip(self._shares, self._scores, strict=True)))
        self.slopes = ((tests.changed - tests.unchanged) * tests.scales).astype(np.float32)
        self._last_costs: tuple[int, Floats] = -1, self.slopes
        self._score_table = normal.scores.astype(np.float32)
        self._share_growth = np.expm1([self._shares.unchanged, self._shares.changed])
        tilts = np.array([self._scores.unchanged, self._scores.changed], np.float32)
        self._score_growth = np.exp(tilts[..., normal.layout.owners] * self._score_table)

    def costs_at(self, row: int) -> Floats:
        """For one row of the normal's shares. Traffic stays in an hour for a while, so the last is kept."""
        if self._last_costs[0] != row:
            self._last_costs = row, self.costs(self.normal.shares[row].astype(float))
        return self._last_costs[1]

    def costs(self, shares: Floats) -> Floats:
        """What each record takes from each test, where these shares are expected."""
        of_shares = np.log1p(self._share_growth * shares[self._shares.statistics])
        of_scores = np.log(self.normal.layout.totals(self._score_growth * shares))
        costs: Floats = np.append(of_shares[1] - of_shares[0], of_scores[1] - of_scores[0]) * self.tests.scales
        return costs.astype(np.float32)

    def add(self, evidence: Floats, counts: Floats, records: int, costs: Floats) -> None:
        """Add a block of records to the evidence, in which 1 is each test's threshold."""
        gains = self.normal.layout.sums(counts, self._score_table).take(self.tests.statistics)
        gains *= self.slopes
        evidence += gains
        np.multiply(costs, records, out=gains)
        np.maximum(evidence, gains, out=evidence)
        evidence -= gains


def _share_tests(normal: Normal, rates: Floats, sizes: Floats) -> Tests:
    """A bin's change is sized by Cohen's h, which matches standard deviations and suits shares near 0 too."""
    angles = np.arcsin(np.sqrt(normal.average)) + np.multiply.outer([1, -1], sizes / 2)[..., None]
    wanted = (angles > 0) & (angles < np.pi / 2) & (rates[:, None, : normal.layout.bins] > 0)
    directions, steps, bins = np.nonzero(wanted)
    usual, changed = normal.average[bins], np.sin(angles[wanted]) ** 2
    tilts = _logit(changed) - _logit(usual)
    dispersion, rows = _allow_for_runs(normal, bins, sizes[steps], np.abs(tilts))
    information = divergence(changed, usual) / dispersion
    thresholds = _threshold(rates[directions, bins] / len(sizes), information, np.abs(tilts))

    def evidence_at(lean: Floats) -> Floats:
        pooled = usual + lean * (changed - usual)
        return rows * (divergence(usual, pooled) + lean / (1 - lean) * divergence(changed, pooled))

    lean, factor = np.full(len(bins), LEAST_LEAN), 1 / LEAST_LEAN
    for _ in range(BISECTIONS):
        factor **= 0.5
        lean = np.where(evidence_at(lean * factor) < thresholds, lean * factor, lean)
    lean = np.minimum(lean * factor, MOST_LEAN)
    pooled = usual + lean * (changed - usual)
    left = np.maximum(thresholds - rows * divergence(usual, pooled), 1)
    return Tests(bins, _logit(pooled) - _logit(usual), tilts, (lean < MOST_LEAN) / (left * dispersion))


def _score_tests(normal: Normal, rates: Floats, sizes: Floats) -> Tests:
    """Arrays are [direction, size, location or spread, channel]. Scores are near normal, which gives the lean."""
    layout = normal.layout
    scored = layout.bins + np.arange(2 * len(layout.sizes)).reshape(2, -1)
    statistics, tilts = np.broadcast_arrays(scored, np.multiply.outer([1, -1], sizes)[..., None, None])
    dispersion, rows = _allow_for_runs(normal, statistics, np.abs(tilts), np.abs(tilts) * TYPICAL_SCORE)
    own_rates = rates[:, None, scored] / SHARE_SIZES  # these sizes lie closer, and overlap that much more
    thresholds = _threshold(own_rates, tilts**2 / 2 / dispersion, np.abs(tilts))
    lean = np.minimum(2 * thresholds / (rows * tilts**2), MOST_LEAN)
    usable = (lean < MOST_LEAN) & (own_rates > 0)
    return Tests(statistics, lean * tilts, tilts, usable / (thresholds * (1 - lean) * dispersion))


def _allow_for_runs(normal: Normal, statistics: Integers, sizes: Floats, jumps: Floats) -> tuple[Floats, Floats]:
    """How many records count as one, and how many such the reference is worth.

    Runs up to some length are averaged out, and longer ones are treated as error in the reference. Each test takes
    the length at which it is quickest. Runs vary in length, which matters the more, the more one record can add.
    """
    dispersion = 1 + (normal.dispersion[:, statistics] - 1) * (1 + jumps / 2)
    error = (normal.wander + normal.error)[:, statistics]
    speed = (sizes**2 - 2 * TYPICAL_THRESHOLD * error) / dispersion
    best = np.where(speed.max(axis=0) > 0, speed.argmax(axis=0), len(speed) - 1)[None]
    return np.take_along_axis(dispersion, best, 0)[0], 1 / np.take_along_axis(error, best, 0)[0]


def _threshold(rates: Floats, information: Floats, jumps: Floats) -> Floats:
    """A CUSUM errs at about information * exp(-threshold) a record, and less often where it moves in jumps."""
    return np.maximum(np.log(information / (1 + jumps) ** 2 / np.maximum(rates, LEAST_RATE)), LEAST_THRESHOLD)


def divergence(share: Floats, other: Floats) -> Floats:
    """Kullback and Leibler's, between two chances strictly between 0 and 1."""
    return share * np.log(share / other) + (1 - share) * np.log((1 - share) / (1 - other))


def _logit(share: Floats) -> Floats:
    return np.log(share / (1 - share))
