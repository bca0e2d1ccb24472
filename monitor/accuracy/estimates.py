"""From sums to estimates: labels speak for their own records, and the pooled state for all the others."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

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

DRAWS = 400  # evenly spread, so they are worth many more random ones
TAIL = 0.025
TRIMMED = 0.05  # of each tail of the states, so that a far-fetched one cannot move the value
STATE_WORTH = 10.0  # units of information in one stratum that count as much as the state, which is only a sketch
UNANSWERED_DOUBT = 0.25  # the standard deviation of the loss of unanswered requests, relative to answered ones
UNCHECKED_DOUBT = 0.5  # of the logarithm of the loss, where the reference had no labels to check the confidence by
TRACE = 1e-9
LEAST_CASES = 0.5  # a ratio with a smaller denominator is undefined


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
                found[metric.name] = _widen(plain, 1 - metric.shortfall(self.served, self.draws[0]))
        return found

    def errors(self) -> Metrics:
        count = self.served.sum()
        means, margins = (self.lost.sum(1) / count).tolist(), (intervals.Z * np.sqrt(self.noise) / count).tolist()
        draws = self.draws.sum(2) / count
        return {
            "mae": _widen(_skewed(means[0], margins[0]), np.maximum(draws[0], 0)),
            "rmse": intervals.root(_widen(_skewed(means[1], margins[1]), draws[1])),
            "bias": _widen(Estimate(means[2], means[2] - margins[2], means[2] + margins[2]), draws[2]),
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
        known = stretch.own[:, self.strata]
        belief.served[self.strata] = known[SERVED]
        if not self.errors and np.array_equal(known[LABELLED], known[SERVED]):
            belief.lost[:, self.strata] = belief.draws[:, :, self.strata] = known[LOSS]
            return
        steps = pooling.group(stretch.sums[:, :, self.strata], stretch.clocks, stretch.target, self.families[0].worth)
        pieces, labelled, unanswered = steps.sums[steps.target], steps.sums[:, LABELLED], _unanswered_share(steps)
        own, unknown = pieces.sum(0), np.maximum(pieces[:, SERVED] - pieces[:, LABELLED], 0)
        unlabelled = unknown.sum(0)
        places, shared, separate = _draws(seed)
        for index, family in enumerate(self.families):
            row = LOSS + index
            # A bias is judged against the size that errors have now.
            unit = belief.lost[0, self.strata].sum() / (own[SERVED] @ self.expected) or 1 if row == ERROR else 1
            chances = pooling.posterior(family, labelled, steps.sums[:, row] / unit, steps.gaps, steps.target)
            totals, strength = np.cumsum(chances, 1), STATE_WORTH / family.worth
            trimmed = np.diff(np.clip(totals, TRIMMED, 1 - TRIMMED), prepend=TRIMMED) / (1 - 2 * TRIMMED)
            # What the state says of the unlabelled records, corrected by how far it misses the labelled ones.
            weights = unit * (
                (unknown + TRACE) / (unknown + TRACE).sum(0) - pieces[:, LABELLED] / (strength + own[LABELLED])
            )
            states = np.array([family.means[np.searchsorted(total, places)] for total in totals])
            correction, least = own[row] / (strength + own[LABELLED]), -np.inf if row == ERROR else 0
            central = np.maximum((weights * (trimmed @ family.means)).sum(0) + correction, least)
            drawn = np.maximum(np.einsum("ps,pds->ds", weights, states) + correction, least)
            # Labels that lie within a run of errors tell of the rest of it.
            runs = 1 + (self.part.burstiness - 1) * unlabelled.sum() / own[SERVED].sum()
            spread = np.sqrt(family.variance(drawn) * unlabelled * (runs + unlabelled / (strength + own[LABELLED])))
            doubt = UNANSWERED_DOUBT * unanswered * shared * (unit * self.expected if row == ERROR else drawn)
            draws = unlabelled * (drawn + doubt) + unit * spread * separate[:, self.strata]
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
        _, shared, separate = _draws(seed)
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


def _unanswered_share(steps: pooling.Steps) -> float:
    """Of the requests for labels, in the target or else in all steps that have answers."""
    asked, labelled = steps.sums[:, ASKED].sum(1), steps.sums[:, LABELLED].sum(1)
    rows = steps.target if labelled[steps.target].any() else labelled > 0
    return float(np.maximum(asked - labelled, 0)[rows].sum() / max(asked[rows].sum(), 1))


def _skewed(value: float, margin: float) -> Estimate:
    """An interval for the mean of sizes: never negative, and longer above than below."""
    growth = min(margin / value, 1) if value > 0 else 1
    return Estimate(value, value * math.exp(-growth), value + margin * (1 + growth))


def _widen(plain: Estimate, draws: Floats) -> Estimate:
    ordered, outside = np.sort(draws), round(TAIL * DRAWS) - 1
    return Estimate(plain.value, min(plain.low, float(ordered[outside])), max(plain.high, float(ordered[-1 - outside])))


@cache
def _draws(seed: int) -> tuple[Floats, Floats, Floats]:
    """Uniform places, one normal deviate for all strata, and one for each. They are the same every time."""
    random = np.random.default_rng(seed)
    normal = random.standard_normal((DRAWS, STRATA + 1))
    whitened = np.linalg.qr(normal - normal.mean(0))[0] * math.sqrt(DRAWS)
    return (random.permutation(DRAWS) + 0.5) / DRAWS, whitened[:, :1], whitened[:, 1:]
