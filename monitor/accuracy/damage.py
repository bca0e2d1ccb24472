"""The ways in which a model's losses can depart from what the reference showed, as a grid of states.

A state has a kind (which records it touches) and a size, measured in typical changes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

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
BLUR = 0.4  # of the spacing of states
LEAST_WIDTH = 1e-12
NEAR_THE_END = 1 - 0.06 * 0.4 ** np.arange(5)  # sizes are finer again where nearly all answers are wrong
NEARLY_CERTAIN = 1 - 1e-6


@dataclass(frozen=True)
class Grid:
    """States in order of their overall loss."""

    means: Floats  # [state, stratum]
    blurs: Floats  # the standard deviations of the means that each state stands for
    kinds: Floats
    sizes: Floats
    widths: Floats  # the range of sizes that each state stands for

    @classmethod
    def of(cls, means: list[Floats], sizes: list[Floats]) -> Self:
        """From those of each kind."""
        blurs = [np.gradient(kind, axis=0) * BLUR for kind in means]
        kinds = [np.full(len(kind), float(number)) for number, kind in enumerate(sizes)]
        widths = [np.abs(np.gradient(kind)) + LEAST_WIDTH for kind in sizes]
        order = np.argsort(np.concatenate(sizes), kind="stable")
        return cls(*(np.concatenate(column)[order] for column in (means, blurs, kinds, sizes, widths)))


@dataclass(frozen=True)
class Family:
    """A grid with its prior and its likelihood. That of a step is `exp(natural @ loss - offset @ labelled)`."""

    grid: Grid
    natural: Floats
    offset: Floats
    variance: Callable[[Floats], Floats]  # of one label, given the strata's means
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
        return normalised(self._evenness * self.grid.widths / (1 + (self.grid.sizes / SWING) ** 2) ** 2)

    @cached_property
    def steps(self) -> Floats:
        """[from, to]: where a small change leads. Near the baseline it may change its kind."""
        sizes, reach = self.grid.sizes, np.maximum(SMALL_STEP, self.grid.widths)[:, None]
        turns = (self.grid.kinds[:, None] != self.grid.kinds) * np.abs(sizes[:, None] * sizes)
        near = np.exp(-((sizes - sizes[:, None] - WORSENING * reach) ** 2 + turns) / reach**2 / 2)
        return normalised(near * self.grid.widths * self._evenness)

    @cached_property
    def _evenness(self) -> Floats:
        """All kinds can get worse but only the first can get better, so it stands for them all."""
        return np.where(self.grid.sizes < 0, self.grid.kinds.max() + 1, 1)

    @cached_property
    def _changed(self) -> Floats:
        sizes = np.abs(self.grid.sizes) / (UNTRUSTED_STRETCH if np.isinf(self.doubt) else 1)
        odds = self._evenness * np.where(self.grid.sizes < 0, IMPROVEMENTS, 1)
        return normalised(odds * self.grid.widths * (sizes + FINEST_SIZE) / (1 + sizes**2) ** 2)

    @cached_property
    def _unchanged(self) -> Floats:
        spread = UNTRUSTED_STRETCH if np.isinf(self.doubt) else max(self.doubt, FINEST_SIZE / 3)
        return normalised((self.grid.kinds == 0) * self.grid.widths * np.exp(-((self.grid.sizes / spread) ** 2) / 2))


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
        drops = np.geomspace(min(2 * FINEST_SIZE * typical / most, 0.5), 1, SIZES, endpoint=False)
        by_kind.append(flipped(expected, shares, reach, most * np.sort(np.append(drops, NEAR_THE_END))))
    grid = Grid.of(by_kind, [(means @ shares - part.level) / typical for means in by_kind])
    rights = np.log1p(-grid.means)
    return Family(grid, np.log(grid.means) - rights, -rights, _binary_variance, typical**2 / variance, part)


def error_sizes(part: Part, expected: Floats, dispersion: float, power: int) -> Family:
    """For a power of the absolute error, by the gamma quasi-likelihood. `dispersion` is its relative variance."""
    typical, shares, level = power * TYPICAL_SCALE_CHANGE, part.shares, part.shares @ expected
    growths = _both_ways(FINEST_SIZE * typical, power * LARGEST_LOG_CHANGE)
    by_kind = [np.outer(np.exp(growths), expected)]
    gains = level * np.expm1(np.geomspace(FINEST_SIZE * typical, power * LARGEST_LOG_CHANGE / 2, SIZES))
    by_kind += [expected + np.outer(gains / (shares @ (expected * half)), expected * half) for half in part.halves()]
    grid = Grid.of(by_kind, [np.log(means @ shares / level) / typical for means in by_kind])
    natural, offset = -1 / grid.means / dispersion, np.log(grid.means) / dispersion
    return Family(grid, natural, offset, lambda means: dispersion * means**2, typical**2 / dispersion, part)


def error_shifts(part: Part, bias: float, square: float) -> Family:
    """For the signed error, by the normal likelihood. `bias` and `square` are in units of the expected loss."""
    expected, shifts = part.expected, _both_ways(FINEST_SIZE * TYPICAL_SHIFT, LARGEST_SHIFT)
    grid, variance = Grid.of([np.outer(bias + shifts, expected)], [shifts / TYPICAL_SHIFT]), square * expected**2
    natural = grid.means / variance
    return Family(grid, natural, natural * grid.means / 2, lambda _: variance, TYPICAL_SHIFT**2 / square, part)


def normalised(odds: Floats) -> Floats:
    chances: Floats = odds / odds.sum(-1, keepdims=True)
    return chances


def _binary_variance(rates: Floats) -> Floats:
    return np.maximum(rates * (1 - rates), 0)


def _both_ways(finest: float, largest: float) -> Floats:
    """Values around 0 whose spacing grows with their distance from it."""
    end = np.arcsinh(largest / (2 * finest))
    return 2 * finest * np.sinh(np.linspace(-end, end, 2 * SIZES - 1))
