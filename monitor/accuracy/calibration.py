"""Fitting the model of difficulty to the losses of the reference."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from filters.arrays import Floats, Integers
from monitor.accuracy.difficulty import Clues, Curve, Difficulty, NumberTerm, Term, WordTerm
from monitor.accuracy.table import totals_by

KNOT_QUANTILES = (0.001, 0.3, 0.6, 0.85, 0.999)
CURVE_SPREADS = (3.0, 0.7, 0.5, 0.2)  # how far the level, the slope, and their change for flagged records may stray
BEND_SPREAD = 0.2
NUMBER_QUANTILES = (0.02, 0.07, 0.17, 0.32, 0.5, 0.68, 0.83, 0.93, 0.98)  # finer in the tails, where traffic moves
MOST_WORDS = 200
MOST_TERMS = 3  # each costs time for every record
LEAST_GAIN = 6.0  # in log-likelihood: chance alone gives a useless input this much about once in 2,000 times
EFFECT_SPREADS = np.array([0.05, 0.1, 0.2, 0.4, 0.8, 1.6])
ROUNDS = 25


@dataclass(frozen=True)
class Losses:
    """The reference's losses, under a logistic model or, for the errors of numbers, a log-linear gamma model."""

    values: Floats
    weights: Floats  # zero where the loss is unknown
    binary: bool

    def expected(self, hardness: Floats) -> Floats:
        return 1 / (1 + np.exp(-hardness)) if self.binary else np.exp(hardness)

    def level(self, weights: Floats) -> float:
        """The hardness that fits the mean loss. Half an imagined error keeps it finite."""
        total, count = weights @ self.values, weights.sum()
        return float(np.log((total + 0.5) / (count - total + 0.5) if self.binary else total / count))

    def pull(self, hardness: Floats) -> tuple[Floats, Floats]:
        """The slope of each row's log-likelihood, and its curvature."""
        expected = self.expected(hardness)
        if self.binary:
            return self.weights * (self.values - expected), self.weights * expected * (1 - expected)
        excess = self.values / expected - 1
        precision = self.weights / max(np.average(excess**2, weights=self.weights), 0.1)
        return precision * excess, precision


def fit_difficulty(clues: Clues, losses: Losses, numeric: list[str], categorical: list[str]) -> Difficulty:
    """The model's own confidence, corrected by the few inputs that clearly say more."""
    sides = [losses.weights * side for side in (~clues.flagged, clues.flagged)]
    levels = np.array([losses.level(side if side.any() else losses.weights) for side in sides])
    model = Difficulty(levels, _fit_curve(clues, losses), [])
    candidates = [(term, term.bins(clues)) for term in _candidates(clues, numeric, categorical)]
    while candidates and len(model.terms) < MOST_TERMS:
        hardness = model.of(clues)
        slope, curvature = losses.pull(hardness)
        merits = [_merit(totals_by(bins, slope), totals_by(bins, curvature)) for _, bins in candidates]
        gain, spread = max(merits)
        if gain < LEAST_GAIN:
            break
        term, bins = candidates.pop(merits.index((gain, spread)))
        term.effects = _fit_effects(bins, len(term.effects), hardness, losses, spread)
        model.terms.append(term)
    return model


def face_value(doubt: Floats) -> Curve | None:
    """The curve that believes the model. There is none if the model states nothing."""
    if np.isnan(doubt).all():
        return None
    knots = np.nanquantile(doubt, KNOT_QUANTILES)
    return Curve(knots, np.eye(len(CURVE_SPREADS) + len(knots) - 2)[1])


def _fit_curve(clues: Clues, losses: Losses) -> Curve | None:
    stated = np.isfinite(clues.sureness)
    curve = face_value(np.where(losses.weights > 0, clues.doubt(), np.nan))
    if curve is None:
        return None
    features, believed = np.where(stated, curve.features(clues), 0), curve.slopes
    stiffness = np.array([*CURVE_SPREADS, *[BEND_SPREAD] * (len(curve.knots) - 2)]) ** -2
    curve.slopes = np.zeros(len(believed))  # Newton's method converges from here, however wrong the confidence is
    for _ in range(ROUNDS):
        slope, curvature = losses.pull(curve.slopes @ features)
        gradient = features @ slope - stiffness * (curve.slopes - believed)
        curve.slopes += np.linalg.solve(features * curvature @ features.T + np.diag(stiffness), gradient)
    return curve


def _candidates(clues: Clues, numeric: list[str], categorical: list[str]) -> Iterator[Term]:
    for column in (None, *numeric):
        values = clues.numbers(column)
        if (finite := np.isfinite(values)).any():
            cuts = np.unique(np.quantile(values[finite], NUMBER_QUANTILES))
            yield NumberTerm(column, cuts, np.zeros(len(cuts) + 2))
    for column in categorical:
        words = clues.records.words(column)
        commonest = np.argsort(-np.bincount(words.codes), kind="stable")[:MOST_WORDS]
        places = {word: place for place, word in enumerate(dict.fromkeys(words.distinct[c] or "" for c in commonest))}
        yield WordTerm(column, places, np.zeros(len(places) + 1))


def _merit(slope: Floats, curvature: Floats) -> tuple[float, float]:
    """The gain in marginal likelihood from giving each bin a random effect, and the effects' likeliest spread."""
    variance = EFFECT_SPREADS[:, None] ** 2
    gains = (slope**2 / (curvature + 1 / variance) - np.log1p(curvature * variance)).sum(1) / 2
    return float(gains.max()), float(EFFECT_SPREADS[gains.argmax()])


def _fit_effects(bins: Integers, count: int, hardness: Floats, losses: Losses, spread: float) -> Floats:
    effects = np.zeros(count)
    for _ in range(ROUNDS):
        slope, curvature = (totals_by(bins, part, count) for part in losses.pull(hardness + effects[bins]))
        effects += np.clip((slope - effects / spread**2) / (curvature + spread**-2), -1, 1)
    return effects
