"""One figure for how strange a text is, from whichever measures its record allows."""

import math
from typing import NamedTuple, Self

import msgspec
import numpy as np

from filters.arrays import Floats
from filters.media import novelty_limit

REFUSED_SHARE = 0.008  # of held-out reference texts; live traffic is seldom quite as familiar
LEAST_SPREAD = 0.03  # of a measure; a reference that hardly varies must not make every wobble look huge
LEAST_COVERAGE = 0.75  # a measure is used if this share of the reference has it
SUREST = 0.999


class Measures(NamedTuple):
    """Higher is stranger. The last two are NaN for a record that has no prediction or no confidence yet."""

    unexplained: Floats
    unexplained_by_class: Floats
    ambiguity: Floats  # no class has much of the neighbours' weight
    disagreement: Floats  # the predicted class has little of it
    doubt: Floats  # the model's own


WEIGHTS = np.array([2, 2, 1, 1, 1])
# The measures at hand: with neither prediction nor confidence, with the one, with the other, and with both.
CASES = np.array([[1, 1, 1, 0, 0], [1, 1, 1, 1, 0], [1, 1, 1, 0, 1], [1, 1, 1, 1, 1]], bool)
BARE = 0


def doubt(confidence: Floats) -> Floats:
    """The odds against the prediction, on a log scale from -1 to 1."""
    chance = np.where((confidence >= 0) & (confidence <= 1), confidence, np.nan).clip(1 - SUREST, SUREST)
    scaled: Floats = np.log((1 - chance) / chance) / math.log(SUREST / (1 - SUREST))
    return scaled


class Novelty(NamedTuple):
    """In standard deviations above the held-out reference's mean."""

    value: Floats
    limit: Floats
    of_text: Floats  # leaving aside what the model made of it


class Scale(msgspec.Struct):
    """Each case has its own mean, spread and limit, so that all refuse the same share of familiar texts."""

    means: np.ndarray  # by measure; NaN for one that the reference lacks
    spreads: np.ndarray
    case_means: np.ndarray
    case_spreads: np.ndarray
    limits: np.ndarray

    @classmethod
    def learn(cls, held_out: Measures) -> Self:
        table = np.column_stack(held_out)
        usable = np.isfinite(table).mean(axis=0) >= LEAST_COVERAGE
        table = table[np.isfinite(table[:, usable]).all(axis=1)]
        means, spreads = np.where(usable, table.mean(axis=0), np.nan), table.std(axis=0).clip(LEAST_SPREAD)
        totals = _totals((table - means) / spreads)
        case_means, case_spreads = totals.mean(axis=0), totals.std(axis=0).clip(1)
        limits = novelty_limit((totals - case_means) / case_spreads, REFUSED_SHARE)
        return cls(means, spreads, case_means, case_spreads, limits)

    def novelty(self, measures: Measures) -> Novelty:
        standard = (np.column_stack(measures) - self.means) / self.spreads
        by_case = (_totals(standard) - self.case_means) / self.case_spreads
        *_, has_prediction, has_confidence = np.isfinite(standard).T
        case = has_prediction + 2 * has_confidence
        return Novelty(by_case[np.arange(len(case)), case], self.limits[case], by_case[:, BARE])


def _totals(standard: Floats) -> Floats:
    totals: Floats = (np.nan_to_num(standard)[:, None, :] * (CASES * WEIGHTS)).sum(axis=2)
    return totals
