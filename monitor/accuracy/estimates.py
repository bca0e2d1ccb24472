"""From sums to estimates: labels speak for their own records, and the pooled state for all the others."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from filters.arrays import Floats
from monitor.accuracy import damage, intervals, pooling
from monitor.accuracy.baseline import STRATA, AccuracyBaseline, ErrorShape
from monitor.accuracy.headline import Metric
from monitor.accuracy.parts import Part, parts_of
from monitor.accuracy.report import Estimate, Metrics
from monitor.accuracy.settings import AccuracySettings
from monitor.accuracy.tally import ASKED, ERROR, LABELLED, LOSS, SERVED
from monitor.accuracy.timeline import Stretch

DRAWS = 500  # evenly spread, so they are worth many more random ones
# The shares of the draws beyond the two ends. Equal ones would hold on average, but not just after a drop.
WORSE_TAIL, BETTER_TAIL = 0.006, 0.034
TRIMMED = 0.05  # of each tail of the states, so that a far-fetched one cannot move the value
STATE_WORTH = 10.0  # units of information in one stratum that count as much as the state, which is only a sketch
UNANSWERED_DOUBT = 0.25  # the standard deviation of the loss of unanswered requests, relative to answered ones
UNCHECKED_DOUBT = 0.5  # of the logarithm of the loss, where the reference had no labels to check the confidence by
TRACE = 1e-9
LEAST_CASES = 0.5  # a ratio with a smaller denominator is undefined


class Deviates(NamedTuple):
    """The randomness of each draw."""

    places: Floats  # uniform: which state
    within: Floats  # normal: where within it
    shared: Floats  # normal, the same for all strata
    separate: Floats  # normal, one for each stratum


@dataclass(frozen=True)
class Belief:
    """What some records lost. The first axis of all but `served` is the rows of the sums from LOSS on."""

    served: Floats  # [stratum]
    lost: Floats  # [row, stratum]
    draws: Floats  # [row, draw, stratum]
    noise: Floats  # [row]: the variance that other records of the same kinds would show

    @classmethod
    def nothing(cls, rows: int) -> Self:
        return cls(np.zeros(STRATA), np.zeros((rows, STRATA)), np.zeros((rows, DRAWS, STRATA)), np.zeros(rows))

    def __add__(self, other: "Belief") -> "Belief":
        return Belief(
            self.served + other.served, self.lost + other.lost, self.draws + other.draws, self.noise + other.noise
        )

    def shares(self, metrics: list[Metric]) -> Metrics:
        found: Metrics = {}
        for metric in metrics:
            if (whole := float(metric.whole(self.served, self.lost[0]))) >= LEAST_CASES:
                # Even with every label known, these records are only a sample of what the model might have met.
                plain = intervals.wilson(1 - float(metric.shortfall(self.served, self.lost[0])), whole)
                found[metric.name] = _widen(
                    plain, 1 - metric.shortfall(self.served, self.draws[0]), WORSE_TAIL, BETTER_TAIL
                )
        return found

    def errors(self) -> Metrics:
        count = self.served.sum()
        means, margins = (self.lost.sum(1) / count).tolist(), (intervals.Z * np.sqrt(self.noise) / count).tolist()
        draws, either_tail = self.draws.sum(2) / count, (WORSE_TAIL + BETTER_TAIL) / 2
        bias = Estimate(means[2], means[2] - margins[2], means[2] + margins[2])
        return {
            "mae": _widen(_skewed(means[0], margins[0]), np.maximum(draws[0], 0), BETTER_TAIL, WORSE_TAIL),
            "rmse": intervals.root(_widen(_skewed(means[1], margins[1]), draws[1], BETTER_TAIL, WORSE_TAIL)),
            "bias": _widen(bias, draws[2], either_tail, either_tail),
        }


class Pool:
    """The strata of one part, whose labels are pooled over time."""

    def __init__(self, part: Part, errors: ErrorShape | None) -> None:
        self.part, self.errors, self.strata, self.expected = part, errors, part.strata, part.expected

    @cached_property
    def families(self) -> list[damage.Family]:
        part, errors = self.part, self.errors
        if errors is None:
            return [damage.error_rates(part)]
        return [
            damage.error_sizes(part, part.expected, errors.size_variance, power=1),
            damage.error_sizes(part, errors.square * part.expected**2, errors.square_variance, power=2),
            damage.error_shifts(part, errors.mean, errors.square),
        ]

    def fill(self, belief: Belief, stretch: Stretch, seed: int) -> None:
        """Enter this part's strata in the belief."""
        own = stretch.own[:, self.strata]
        belief.served[self.strata] = own[SERVED]
        if not self.errors and np.array_equal(own[LABELLED], own[SERVED]):
            belief.lost[:, self.strata] = belief.draws[:, :, self.strata] = own[LOSS]
            return
        steps = pooling.group(stretch.sums[:, :, self.strata], stretch.clocks, stretch.target, self.families[0].worth)
        unlabelled, deviates = np.maximum(own[SERVED] - own[LABELLED], 0), _deviates(seed)
        # Labels that lie within a run of errors tell of the rest of it.
        runs = 1 + (self.part.burstiness - 1) * unlabelled.sum() / own[SERVED].sum()
        unanswered = UNANSWERED_DOUBT * _unanswered_share(steps) * deviates.shared
        for index, family in enumerate(self.families):
            row, known = LOSS + index, STATE_WORTH / family.worth + own[LABELLED]
            # A bias is judged against the size that errors have now.
            unit = belief.lost[0, self.strata].sum() / (own[SERVED] @ self.expected) or 1 if row == ERROR else 1
            central, drawn = _mean_losses(family, steps, row, unit, deviates)
            drawn += unanswered * (unit * self.expected if row == ERROR else drawn)
            spread = unit * np.sqrt(family.variance(drawn) * unlabelled * (runs + unlabelled / known))
            draws = unlabelled * drawn + spread * deviates.separate[:, self.strata]
            belief.draws[index][:, self.strata] = own[row] + (draws if self.errors else np.clip(draws, 0, unlabelled))
            belief.lost[index, self.strata] = own[row] + unlabelled * central
            belief.noise[index] += unit**2 * own[SERVED] @ family.variance(central)


class Estimator:
    """`trusted` is false for a version that is judged by the baseline of another."""

    def __init__(self, baseline: AccuracyBaseline, settings: AccuracySettings, trusted: bool) -> None:
        self.baseline, self.trusted = baseline, trusted
        self._pools = [Pool(part, baseline.errors) for part in parts_of(baseline, settings, trusted)]
        expected, errors = baseline.expected, baseline.errors
        self._means = np.array(
            [expected, errors.square * expected**2, errors.mean * expected] if errors else [expected]
        )
        self._variances = np.array(
            [errors.size_variance * expected**2, errors.square_variance * self._means[1] ** 2, self._means[1]]
            if errors
            else [expected * (1 - expected)]
        )

    def measure(self, stretch: Stretch, seed: int) -> Belief:
        """Beliefs that will be added need different seeds."""
        belief = Belief.nothing(len(self._means))
        for number, pool in enumerate(self._pools):
            if stretch.own[SERVED, pool.strata].any():
                pool.fill(belief, stretch, seed * len(self._pools) + number)
        return belief

    def expect(self, served: Floats, seed: int) -> Belief:
        """What these records would lose if nothing had changed since the reference, which is itself a sample."""
        *_, shared, separate = _deviates(seed)
        lost, variances = served * self._means, served * self._variances
        if self.baseline.labels:
            draws = (
                lost[:, None]
                + np.sqrt(variances * self.baseline.burstiness * (1 + served.sum() / self.baseline.labels))[:, None]
                * separate
            )
        else:
            draws = lost[:, None] * np.exp(UNCHECKED_DOUBT * shared)
        return Belief(served, lost, draws if self.baseline.errors else np.clip(draws, 0, served), variances.sum(1))


def _mean_losses(
    family: damage.Family, steps: pooling.Steps, row: int, unit: float, deviates: Deviates
) -> tuple[Floats, Floats]:
    """Of the target's unlabelled records by stratum: the best guess, and draws.

    It is what the state says of them, corrected by how far the state misses the labelled ones.
    """
    grid, pieces = family.grid, steps.sums[steps.target]
    chances = pooling.posterior(family, steps.sums[:, LABELLED], steps.sums[:, row] / unit, steps.gaps, steps.target)
    totals = np.cumsum(chances, 1)
    trimmed = np.diff(np.clip(totals, TRIMMED, 1 - TRIMMED), prepend=TRIMMED) / (1 - 2 * TRIMMED)
    states = np.array([np.searchsorted(total, deviates.places) for total in totals])
    unlabelled = np.maximum(pieces[:, SERVED] - pieces[:, LABELLED], TRACE)
    known = STATE_WORTH / family.worth + pieces[:, LABELLED].sum(0)
    weights = unit * (unlabelled / unlabelled.sum(0) - pieces[:, LABELLED] / known)
    central = (weights * (trimmed @ grid.means)).sum(0)
    drawn = np.einsum("ps,pds->ds", weights, grid.means[states] + grid.blurs[states] * deviates.within)
    correction, least = pieces[:, row].sum(0) / known, -np.inf if row == ERROR else 0
    return np.maximum(central + correction, least), np.maximum(drawn + correction, least)


def _unanswered_share(steps: pooling.Steps) -> float:
    """Of the requests for labels, in the target or else in all steps that have answers."""
    asked, labelled = steps.sums[:, ASKED].sum(1), steps.sums[:, LABELLED].sum(1)
    rows = steps.target if labelled[steps.target].any() else labelled > 0
    return float(np.maximum(asked - labelled, 0)[rows].sum() / max(asked[rows].sum(), 1))


def _skewed(value: float, margin: float) -> Estimate:
    """An interval for the mean of sizes: never negative, and longer above than below."""
    growth = min(margin / value, 1) if value > 0 else 1
    return Estimate(value, value * math.exp(-growth), value + margin * (1 + growth))


def _widen(plain: Estimate, draws: Floats, below: float, above: float) -> Estimate:
    low, high = np.sort(draws)[[round(below * DRAWS) - 1, -round(above * DRAWS)]].tolist()
    return Estimate(plain.value, min(plain.low, low), max(plain.high, high))


@cache
def _deviates(seed: int) -> Deviates:
    random = np.random.default_rng(seed)
    normal = random.standard_normal((DRAWS, STRATA + 2))
    whitened = np.linalg.qr(normal - normal.mean(0))[0] * math.sqrt(DRAWS)
    return Deviates((random.permutation(DRAWS) + 0.5) / DRAWS, *np.hsplit(whitened, [1, 2]))
