"""The ways in which a model's losses can depart from what the reference showed, as a grid of states.

A state has a kind (which records it touches) and a size, measured in typical changes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from filters.arrays import Floats
from monitor.accuracy.parts import Part

TYPICAL_SCALE_CHANGE = 0.2  # of the logarithm of a mean absolute error
TYPICAL_SHIFT = 0.25  # of a bias, in mean absolute errors
LARGEST_LOG_CHANGE, LARGEST_SHIFT = 9.0, 3.0
FINEST_SIZE = 0.15
SIZES = 36  # states of one kind and direction
IMPROVEMENTS = 0.15  # how common they are beside changes for the worse
UNTRUSTED_STRETCH = 4.0  # how much larger changes are where the reference does not speak for the records
STARTS_CHANGED = 0.15  # the chance that live traffic differs from the reference from its first record
RECOVERIES = 0.2  # the share of sudden changes that lead back to the baseline
SMALL_STEP, SWING = 0.3, 4.0
WORSENING = 0.5  # the mean of a small step, in its standard deviations: models age
NEARLY_CERTAIN = 1 - 1e-6


@dataclass(frozen=True)
class Family:
    """States in order of their overall loss. A step's log-likelihood is `natural @ loss - offset @ labelled`."""

    means: Floats  # [state, stratum]
    natural: Floats
    offset: Floats
    variance: Callable[[Floats], Floats]  # of one label, given the strata's means
    kinds: Floats
    sizes: Floats
    widths: Floats  # the range of sizes that each state stands for
    worth: float  # of one label: a typical change, squared, over the variance
    part: Part

    @property
    def doubt(self) -> float:
        """The standard error of the reference itself, as a size. It is infinite if the reference does not apply."""
        return float((self.worth * self.part.labels) ** -0.5) if self.part.labels else np.inf

    @cached_property
    def start(self) -> Floats:
        return (1 - STARTS_CHANGED) * self._unchanged + STARTS_CHANGED * self._changed

    @cached_property
    def jumps(self) -> Floats:
        """Where a sudden change leads."""
        return RECOVERIES * self._unchanged + (1 - RECOVERIES) * self._changed

    @cached_property
    def swings(self) -> Floats:
        """Where a change leads in wild traffic: far, and either way."""
        return normalised(self._evenness * self.widths / (1 + (self.sizes / SWING) ** 2) ** 2)

    @cached_property
    def steps(self) -> Floats:
        """[from, to]: where a small change leads. Near the baseline it may change its kind."""
        sizes, reach = self.sizes, np.maximum(SMALL_STEP, self.widths)[:, None]
        turns = (self.kinds[:, None] != self.kinds) * np.abs(sizes[:, None] * sizes)
        near = np.exp(-((sizes - sizes[:, None] - WORSENING * reach) ** 2 + turns) / reach**2 / 2)
        return normalised(near * self.widths * self._evenness)

    @cached_property
    def _evenness(self) -> Floats:
        """All kinds can get worse but only the first can get better, so it stands for them all."""
        return np.where(self.sizes < 0, self.kinds.max() + 1, 1)

    @cached_property
    def _changed(self) -> Floats:
        sizes = np.abs(self.sizes) / (UNTRUSTED_STRETCH if np.isinf(self.doubt) else 1)
        odds = self._evenness * np.where(self.sizes < 0, IMPROVEMENTS, 1)
        return normalised(odds * self.widths * (sizes + FINEST_SIZE) / (1 + sizes**2) ** 2)

    @cached_property
    def _unchanged(self) -> Floats:
        spread = UNTRUSTED_STRETCH if np.isinf(self.doubt) else max(self.doubt, FINEST_SIZE / 3)
        return normalised((self.kinds == 0) * self.widths * np.exp(-((self.sizes / spread) ** 2) / 2))


def flipped(expected: Floats, shares: Floats, reach: Floats, drops: Floats) -> Floats:
    """[drop, stratum]: the error rates after right answers within `reach` turn wrong, costing each of `drops`."""
    exposed = (1 - expected) * reach
    return np.minimum(expected + np.outer(np.minimum(drops / (shares @ exposed), 1), exposed), NEARLY_CERTAIN)


def shifted_odds(expected: Floats, shifts: Floats) -> Floats:
    odds = expected / (1 - expected) * np.exp(shifts)
    return np.minimum(odds / (1 + odds), NEARLY_CERTAIN)


def error_rates(part: Part) -> Family:
    """For predictions that are right or wrong."""
    expected, shares, typical = part.expected, part.shares, part.typical_rate_change
    variance = max(float(shares @ (expected * (1 - expected))), typical / 2)
    by_kind = [shifted_odds(expected, _both_ways(FINEST_SIZE * typical / variance, LARGEST_LOG_CHANGE)[:, None])]
    for reach in part.reaches():
        most = shares @ ((1 - expected) * reach)
        by_kind.append(
            flipped(expected, shares, reach, np.geomspace(min(FINEST_SIZE * typical, most / 2), most, SIZES))
        )
    means, kinds, sizes, widths = _arrange(by_kind, [(means @ shares - part.level) / typical for means in by_kind])
    worth, rights = typical**2 / variance, np.log1p(-means)
    return Family(means, np.log(means) - rights, -rights, _binary_variance, kinds, sizes, widths, worth, part)


def error_sizes(part: Part, expected: Floats, dispersion: float, power: int) -> Family:
    """For a power of the absolute error, by the gamma quasi-likelihood. `dispersion` is its relative variance."""
    typical, shares, level = power * TYPICAL_SCALE_CHANGE, part.shares, part.shares @ expected
    growths = _both_ways(FINEST_SIZE * typical, power * LARGEST_LOG_CHANGE)
    by_kind = [np.outer(np.exp(growths), expected)]
    gains = level * np.expm1(np.geomspace(FINEST_SIZE * typical, power * LARGEST_LOG_CHANGE / 2, SIZES))
    by_kind += [expected + np.outer(gains / (shares @ (expected * half)), expected * half) for half in part.halves()]
    means, kinds, sizes, widths = _arrange(by_kind, [np.log(means @ shares / level) / typical for means in by_kind])
    worth = typical**2 / dispersion
    natural, offset = -1 / means / dispersion, np.log(means) / dispersion
    return Family(means, natural, offset, lambda means: dispersion * means**2, kinds, sizes, widths, worth, part)


def error_shifts(part: Part, bias: float, square: float) -> Family:
    """For the signed error, by the normal likelihood. `bias` and `square` are in units of the expected loss."""
    expected, shifts = part.expected, _both_ways(FINEST_SIZE * TYPICAL_SHIFT, LARGEST_SHIFT)
    means, kinds, sizes, widths = _arrange([np.outer(bias + shifts, expected)], [shifts / TYPICAL_SHIFT])
    variance, worth = square * expected**2, TYPICAL_SHIFT**2 / square
    return Family(
        means, means / variance, means**2 / variance / 2, lambda _: variance, kinds, sizes, widths, worth, part
    )


def normalised(odds: Floats) -> Floats:
    chances: Floats = odds / odds.sum(-1, keepdims=True)
    return chances


def _binary_variance(rates: Floats) -> Floats:
    return np.maximum(rates * (1 - rates), 0)


def _both_ways(finest: float, largest: float) -> Floats:
    """Values around 0 whose spacing grows with their distance from it."""
    end = np.arcsinh(largest / (2 * finest))
    return 2 * finest * np.sinh(np.linspace(-end, end, 2 * SIZES - 1))


def _arrange(means: list[Floats], sizes: list[Floats]) -> tuple[Floats, Floats, Floats, Floats]:
    kinds = np.repeat(np.arange(len(sizes), dtype=float), list(map(len, sizes)))
    widths = np.concatenate([np.abs(np.gradient(size)) + 1e-12 for size in sizes])
    order = np.argsort(np.concatenate(sizes), kind="stable")
    return np.vstack(means)[order], kinds[order], np.concatenate(sizes)[order], widths[order]
