"""What one label says for each hypothesis of concept drift, and of decay, as log-likelihood ratios."""

import numpy as np

from filters.arrays import Floats, Integers
from monitor.accuracy import damage
from monitor.accuracy.baseline import FIT, STRATA, AccuracyBaseline, ErrorShape
from monitor.accuracy.headline import METRICS, limits
from monitor.accuracy.parts import Part, parts_of
from monitor.accuracy.settings import AccuracySettings

MOST_FROM_ONE_LABEL = 2.0  # so that a few careless labels cannot raise an alarm
LEAST_FROM_ONE_LABEL = -5.0
CARELESS_LABELS, CARELESS_PART_OF_ERRORS = 0.003, 0.1
REFERENCE_ERRORS = 0.7  # standard errors by which the reference is taken to have flattered the model
REFERENCE_ERRORS_OF_SIZES = 1.6  # more, as the null of a regressor has no room for careless labels beside it
DAMAGE_SIZES = np.array([0.6, 1.2, 2.4])  # in typical changes
CLIPPED_ERRORS = 0.99  # the quantile of a regressor's errors beyond which one counts no more
SURPRISING_RATE = 0.05  # an error where fewer than this were expected is a surprise
SURPRISING_SIZE = 4.0  # as is one this many times the expected size
BETS = np.array([0.08, 0.18, 0.35, 0.7, 1.5, 4.0])
RUINOUS, RUINOUS_RECORDS = 0.6, 0.02  # a bet is not made if it can lose this much of its stake on so many records


def surprising_losses(baseline: AccuracyBaseline) -> Floats:
    """By stratum, the loss beyond which a label is a surprise, and may be a careless one."""
    expected = baseline.expected
    limits = SURPRISING_SIZE * expected if baseline.errors else np.where(expected < SURPRISING_RATE, 0, np.inf)
    return np.where(FIT, limits, np.inf)


class ConceptEvidence:
    """The null is the calibration, with room for its own error and for careless labels. Unfit records say nothing."""

    def __init__(self, baseline: AccuracyBaseline, settings: AccuracySettings) -> None:
        lines = []
        self._ceilings = np.ones(STRATA)
        for part in (part for part in parts_of(baseline, settings, trusted=True) if part.fit):
            if baseline.errors:
                self._ceilings = baseline.expected * np.quantile(baseline.errors.sizes, CLIPPED_ERRORS)
                own = _growing_errors(part, baseline.errors)
            else:
                own = _flipping_answers(part, settings.careless_labels)
            lines.append(np.zeros((2, len(own[0]), STRATA)))
            lines[-1][:, :, part.strata] = own
        self._fixed, self._slopes = np.hstack(lines).transpose(0, 2, 1).copy()

    def of(self, strata: Integers, losses: Floats) -> Floats:
        clipped = np.minimum(losses, self._ceilings[strata])[:, None]
        log_ratios: Floats = self._fixed[strata] + self._slopes[strata] * clipped
        return np.minimum(log_ratios, MOST_FROM_ONE_LABEL)


class DecayEvidence:
    """Bets on each label's excess over the limit. They need no model of the damage, only a fair sample."""

    def __init__(self, baseline: AccuracyBaseline, settings: AccuracySettings) -> None:
        self.limits, self._expected = limits(baseline, settings), baseline.expected
        lines = [
            np.array(METRICS[name].excess(limit)) / (max(limit, 1e-12) if name == "mae" else 1)
            for name, limit in self.limits.items()
        ]
        self._fixed, self._slopes = np.reshape(lines, (-1, 2, STRATA)).transpose(1, 2, 0)
        self._usual = self._fixed + self._slopes * self._expected[:, None]
        worst = (self._slopes * self._expected[:, None] - (baseline.shares * FIT) @ self._usual)[:, :, None] * BETS
        safe = np.tensordot(baseline.shares * FIT, worst > RUINOUS, 1) < RUINOUS_RECORDS
        self._metrics, bets = np.nonzero(safe | (BETS[0] == BETS))
        self._bets = BETS[bets]
        self.hypotheses = len(bets)

    def of(self, strata: Integers, losses: Floats, weights: Floats, mixes: Floats) -> Floats:
        """Where the counts of the traffic around a label are given, the label need speak only for its own surprise.

        That takes out noise, and the bias of labels that favour hard or easy records.
        """
        surprise = self._slopes[strata] * ((losses - self._expected[strata]) * weights)[:, None]
        records = mixes.sum(1, keepdims=True)
        usual = np.where(records, mixes @ self._usual / np.maximum(records, 1), self._usual[strata] * weights[:, None])
        returns = 1 + (surprise + usual)[:, self._metrics] * self._bets
        log_ratios: Floats = np.log(np.clip(returns, *np.exp([LEAST_FROM_ONE_LABEL, MOST_FROM_ONE_LABEL])))
        return log_ratios


def _flipping_answers(part: Part, careless: float | None) -> tuple[Floats, Floats]:
    expected, shares, halves = part.expected, part.shares, part.halves()
    careless = min(CARELESS_LABELS, CARELESS_PART_OF_ERRORS * part.level) if careless is None else careless
    information = part.labels * halves @ (shares * expected * (1 - expected))
    null = damage.shifted_odds(expected, REFERENCE_ERRORS / np.sqrt(information + 1) @ halves)
    null += (1 - null) * careless
    drops = DAMAGE_SIZES * part.typical_rate_change
    changed = np.vstack([damage.flipped(null, shares, reach, drops) for reach in part.reaches()])
    fixed = np.log1p(-changed) - np.log1p(-null)
    return fixed, np.log(changed / null) - fixed


def _growing_errors(part: Part, errors: ErrorShape) -> tuple[Floats, Floats]:
    """The reference's own errors, tilted toward large ones: no shape of distribution is assumed."""
    margin = 1 + REFERENCE_ERRORS_OF_SIZES * np.sqrt(2 * errors.size_variance / part.labels)
    sizes = np.minimum(errors.sizes * margin, np.quantile(errors.sizes, CLIPPED_ERRORS))
    growths = np.vstack(
        [
            np.outer(DAMAGE_SIZES * damage.TYPICAL_SCALE_CHANGE / (part.shares @ reach), reach)
            for reach in part.reaches()
        ]
    )
    tilts = -np.expm1(-growths) / errors.size_variance
    return -np.log(np.exp(tilts[:, :, None] * sizes).mean(2)), tilts / part.expected
